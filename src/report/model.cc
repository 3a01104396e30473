#include "report/model.h"

#include "base/text.h"

namespace weft::report {
namespace {

constexpr size_t kLongestText = 4000;

std::string clipped(std::string_view text) { return to_utf8(text.substr(0, kLongestText)) + "…"; }

void clip_strings(Json& json) {
  if (json.is_structured()) {
    for (Json& part : json) clip_strings(part);
  } else if (const auto* text = json.get_ptr<std::string*>();
             text != nullptr && text->size() > kLongestText) {
    json = clipped(*text);
  }
}

}  // namespace

Json or_null(MaybeInt value) { return value ? Json(*value) : Json(); }

// A title or a warning may quote a path, which can be any bytes.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Model::Model(const explain::Explanation& explanation, const Budget& budget)
    : explanation(explanation),
      trace(explanation.index().trace),
      budget(budget),
      copies_(trace.strings.size()) {
  strings_.intern("");
}

StringId Model::text(std::string_view text) {
  if (text.size() <= kLongestText) return strings_.intern(text);
  return strings_.intern(clipped(text));
}

LabelId Model::label(SpanKind kind, StringId name, StringId category) {
  const Label label{static_cast<uint32_t>(kind), name, category ? category : StringId(0)};
  const auto [entry, is_new] = label_ids_.try_emplace(label, labels_.size());
  if (is_new) labels_.push_back(label);
  return entry->second;
}

std::vector<std::string> Model::finish() {
  columns.add("labels", "kind", Coding::kPlain, labels_, &Label::kind);
  columns.add("labels", "name", Coding::kDelta, labels_,
              [](const Label& label) { return label.name.index(); });
  columns.add("labels", "category", Coding::kPlain, labels_,
              [](const Label& label) { return label.category.index(); });
  clip_strings(json);
  Json& strings = json["strings"];
  for (size_t i = 0; i < strings_.size(); ++i) strings.push_back(strings_[StringId(i)]);
  return columns.finish(json["layout"]);
}

}  // namespace weft::report
