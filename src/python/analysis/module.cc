// weft._analysis: each function parses its options as the command of that name does, and does the
// command's work as a job. python/weft/_analysis.pyi has their signatures.
#include <array>
#include <sstream>
#include <utility>

#include "analysis/diff/report.h"
#include "analysis/summary/report.h"
#include "base/helper_program.h"
#include "python/analysis/arrow_stream.h"
#include "python/analysis/keyword_options.h"
#include "python/analysis/loaded_trace.h"
#include "python/analysis/run_job.h"
#include "python/analysis/sql_values.h"
#include "request/diff_request.h"
#include "request/explain_request.h"
#include "request/report_pages.h"

std::span<const weft::ImportFormat> weft::readable_formats() { return foreign_formats(); }

namespace weft::python {
namespace {

constexpr const char* kTraceCapsule = "weft.trace";
constexpr const char* kColumnsCapsule = "weft.columns";
constexpr const char* kComparisonCapsule = "weft.comparison";

using SharedTrace = std::shared_ptr<LoadedTrace>;

SharedTrace trace_in(PyObject* capsule) { return held_by<LoadedTrace>(capsule, kTraceCapsule); }

struct Answer {
  std::string json;
  std::string text;

  Object as_pair() const {
    return own(PyTuple_Pack(2, text_object(json).get(), text_object(text).get()));
  }
};

/// `write` takes a File, and runs as a job.
Object page_of(const auto& write) {
  return text_object(result_of_job([write] {
    const File file = memory_file();
    write(file);
    return file.read_first(file.size());
  }));
}

Object load(PyObject* options) {
  const auto input = parse<TraceInput>(options);
  return capsule_of(
      result_of_job([input] { return std::make_shared<LoadedTrace>(input, input.load()); }),
      kTraceCapsule);
}

Object title(PyObject* trace) { return text_object(trace_in(trace)->as_subject().title); }

Object query(PyObject* trace, PyObject* sql, PyObject* values, PyObject* options) {
  const SharedTrace loaded = trace_in(trace);
  const std::string script(utf8_of(sql));
  const auto parameters = parameters_from(values);
  const auto frames = parse<FrameChoice>(options);
  const auto work = [loaded, script, parameters, frames, database = &loaded->database()] {
    auto columns = std::make_shared<Columns>();
    for (sql::ResultColumn& column : database->query(script, *parameters, frames)) {
      columns->push_back(std::make_shared<sql::ResultColumn>(std::move(column)));
    }
    return columns;
  };
  return capsule_of<const Columns>(result_of_job(work), kColumnsCapsule);
}

Object describe_columns(PyObject* result) {
  const auto columns = held_by<const Columns>(result, kColumnsCapsule);
  return list_of(columns->size(), [&](size_t i) { return describe_column((*columns)[i]); });
}

Object arrow_stream(PyObject* result) {
  return arrow_stream_of(held_by<const Columns>(result, kColumnsCapsule));
}

Object summary(PyObject* trace) {
  const auto work = [loaded = trace_in(trace)] {
    return Answer{summary_as_json(loaded->trace()), summary_as_text(loaded->trace())};
  };
  return result_of_job(work).as_pair();
}

Object explain(PyObject* trace, PyObject* options) {
  const auto work = [loaded = trace_in(trace), request = parse<ExplainRequest>(options)] {
    const ExplainAnswer answer(loaded->trace(), request);
    std::ostringstream json;
    json.exceptions(std::ios::badbit);  // or it would hide a lack of memory
    answer.write_json(json);
    return Answer{std::move(json).str(), answer.as_text(loaded->input())};
  };
  return result_of_job(work).as_pair();
}

Object report_page(PyObject* trace, PyObject* options) {
  KeywordOptions keywords(options);
  FrameChoice frames;
  ReportChoice choice;
  frames.declare(keywords);
  choice.declare(std::bind_front(&Options::value, &keywords));
  return page_of([loaded = trace_in(trace), frames, choice](const File& file) {
    write_report_page(loaded->as_subject(), frames.options(), choice, file);
  });
}

struct Comparison {
  SharedTrace old_trace;
  SharedTrace new_trace;
  diff::Diff diff;
};

/// `side` is a loaded trace, or a path. The job calls what this returns.
std::function<SharedTrace()> side_of_diff(PyObject* side, const WindowChoice& window) {
  if (!PyCapsule_CheckExact(side)) {
    return [window, path = word_of(side)] {
      return std::make_shared<LoadedTrace>(TraceInput(path), window.load({&path, 1}));
    };
  }
  if (!window.as_typed().empty() || !window.symbols_as_typed().empty()) {
    throw UsageError("from_, to and symbols are for paths; give them to weft.load for a Trace");
  }
  return [loaded = trace_in(side)] { return loaded; };
}

Object compare(PyObject* old_side, PyObject* new_side, PyObject* options) {
  const auto request = parse<DiffRequest>(options);
  const auto [comparison, answer] =
      result_of_job([request, get_old = side_of_diff(old_side, request.window),
                     get_new = side_of_diff(new_side, request.window)] {
        const auto made = std::make_shared<Comparison>(Comparison{get_old(), get_new()});
        made->diff = request.compare(made->old_trace->trace(), made->new_trace->trace());
        return std::pair(made, Answer{diff::as_json(made->diff), diff::as_text(made->diff)});
      });
  return own(
      PyTuple_Pack(2, capsule_of(comparison, kComparisonCapsule).get(), answer.as_pair().get()));
}

Object comparison_page(PyObject* capsule) {
  return page_of([made = held_by<Comparison>(capsule, kComparisonCapsule)](const File& file) {
    write_comparison_page(made->old_trace->as_subject(), made->new_trace->as_subject(), made->diff,
                          file);
  });
}

template <typename... Arguments>
Object call_with(Object (*function)(Arguments...), PyObject* const* arguments, Py_ssize_t count) {
  if (count != sizeof...(Arguments)) {
    return own(PyErr_Format(PyExc_TypeError, "expected %zu arguments", sizeof...(Arguments)));
  }
  try {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return function(arguments[I]...);
    }(std::index_sequence_for<Arguments...>());
  } catch (const std::exception& failure) {
    raise(failure);
    throw Raised();
  }
}

template <auto function>
PyMethodDef method(const char* name) {
  const auto call = +[](PyObject*, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
    try {
      return call_with(function, arguments, count).release();
    } catch (const Raised&) {
      return nullptr;
    }
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)), METH_FASTCALL};
}

PyObject* define_module() {
  static std::array methods = {method<load>("load"),
                               method<title>("title"),
                               method<query>("query"),
                               method<describe_columns>("describe_columns"),
                               method<arrow_stream>("arrow_stream"),
                               method<summary>("summary"),
                               method<explain>("explain"),
                               method<report_page>("report_page"),
                               method<compare>("compare"),
                               method<comparison_page>("comparison_page"),
                               PyMethodDef{}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "weft._analysis", nullptr, 0,
                                   methods.data()};
  return PyModuleDef_Init(&definition);
}

}  // namespace
}  // namespace weft::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's name for it
PyMODINIT_FUNC PyInit__analysis() { return weft::python::define_module(); }
