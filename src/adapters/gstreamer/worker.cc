#include "adapters/gstreamer/worker.h"

#include <pthread.h>

#include "adapters/gstreamer/bridge.h"

namespace weft::gstreamer {
namespace {

/// What an element does after its push has returned gets a slice only if it takes this long.
constexpr Ns kLeastLaterWork = kMillisecond / 10;

/// A plain pointer, since hooks still come after a thread's objects have been destroyed.
thread_local Worker* own_worker;

pthread_key_t make_worker_key() {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* worker) {
    own_worker = nullptr;
    delete static_cast<Worker*>(worker);
  });
  return key;
}

}  // namespace

Worker* Worker::find() { return own_worker; }

Worker& Worker::get() {
  if (own_worker != nullptr) return *own_worker;
  static const pthread_key_t key = make_worker_key();
  own_worker = new Worker;
  pthread_setspecific(key, own_worker);
  return *own_worker;
}

Call& Worker::open_call(const std::shared_ptr<Link>& link, Ns now) {
  if (depth_ == calls_.size()) calls_.emplace_back();
  Call& call = calls_[depth_++];
  call.first = link;
  call.began = now;
  return call;
}

void Worker::close_call(Ns now) {
  Call& call = calls_[--depth_];
  std::vector<Parcel> parcels = std::move(call.parcels);
  parcels.clear();
  call = {.parcels = std::move(parcels)};
  if (Call* outer = innermost()) {
    outer->resumed = now;
  } else {
    run_up_ = {.free_since = now, .released = run_up_.released};
  }
}

void Worker::begin_push(GstPad* pad, Item item, bool sees_chain) {
  const Ns now = now_ns();
  const std::shared_ptr<Link> link = links_.of(pad, now);
  Call* call = innermost();
  if (link->near.is_relay && call != nullptr && call->element == nullptr && !call->is_pull) {
    ++call->open_relays;
  } else {
    Call* outer = call;
    call = &open_call(link, now);
    if (link->near.outlet) load(*call, outer, item);
  }
  call->last = link;
  call->is_in_probes = sees_chain && pad->num_probes != 0;
  if (!call->is_in_probes) return enter(*call, now);
  // A probe counts to the element that has pushed.
  const Element* pusher = call->first->near.element.get();
  if (pusher != nullptr) scopes_.keep_showing(call->cargo, pusher->name());
}

/// Finds the frames of the buffers that an element pushes.
void Worker::load(Call& call, Call* outer, Item item) {
  End& from = call.first->near;
  Call* own = outer != nullptr && outer->element == from.element.get() ? outer : nullptr;
  if (own != nullptr) add_later_work(*own, call.began);
  Ns ready = 0;
  for (unsigned i = 0, size = item.size(); i < size; ++i) {
    const Marks marks = from.outlet->marks_of(item[i], item.address());
    Cargo cargo = cargo_from(call, own, marks, ready);
    if (own != nullptr && cargo) own->last_output = cargo;

    Allowance& allowance = cargo.allowance;
    if (own == nullptr) allowance.has_counted_thread = false;
    if (own == nullptr && from.element->traits().role == Role::kOther) allowance.count_thread();
    if (allowance.period != 0 || (own != nullptr && own->target != 0))
      allowance.period = std::max(allowance.period, from.outlet->period());
    if (cargo && allowance.period != 0)
      allowance.kept = std::max(allowance.kept, run_up_.released - cargo.frames()[0]->begin());
    call.cargo.add(cargo);
    call.parcels.push_back({marks, std::move(cargo)});
  }
  if (outer == nullptr) add_own_work(*from.element, call.cargo, ready, call.began);
}

/// `own` is the call that the element is in, unless it pushes from a thread of its own.
Cargo Worker::cargo_from(Call& call, Call* own, const Marks& marks, Ns& ready) {
  Link& link = *call.first;
  Element& element = *link.near.element;
  const bool is_repeat = own != nullptr && own->last_output && element.has_had_frames();
  const bool is_source =
      element.traits().role == Role::kSource || element.traits().role == Role::kAppSource;
  if (!is_source) {
    Element::Output output = element.send(marks, !is_repeat, call.began);
    ready = std::max(ready, output.ready);
    if (output.cargo) return std::move(output.cargo);
  }
  if (is_repeat) {
    const auto is_same = [&](const Parcel& input) { return input.marks.buffer == marks.buffer; };
    const auto input = std::ranges::find_if(own->parcels, is_same);
    return input != own->parcels.end() && own->parcels.size() > 1 ? input->cargo : own->last_output;
  }
  if (element.has_had_frames() || element.traits().joins || marks.is_header) return {};
  const RunUp in_call{.released = run_up_.released};
  return new_cargo(link, link.near, marks, depth_ == 1 ? run_up_ : in_call, call.began);
}

Cargo Worker::new_cargo(Link& link, End& source, const Marks& marks, const RunUp& run_up, Ns now) {
  Element& element = *source.element;
  const bool is_from_program = element.traits().role == Role::kAppSource;
  if (is_from_program) {
    if (Cargo cargo = Bridge::get().claim(element, marks)) return cargo;
  }
  if (!link.yields_frames)
    link.yields_frames = yields_frames(source.pad, source.outlet->is_timed());
  if (!*link.yields_frames) return {};
  Cargo cargo = source.outlet->begin_frame(
      marks, {source.pad, element, source.settings, run_up, source.outlet->period(), now});
  if (is_from_program) cargo.frames()[0]->pass_through(&element);
  return cargo;
}

void Worker::begin_chain(GstPad* pad, Item item) {
  Call* call = innermost();
  if (call == nullptr || !call->is_in_probes) return;
  call->is_in_probes = false;
  const Ns now = now_ns();
  // A probe may have linked the pad to another, or changed the buffer.
  if (pad != call->last->far.pad) call->last = links_.of(call->last->near.pad, now);
  if (const auto& outlet = call->first->near.outlet;
      outlet && item.size() == call->parcels.size()) {
    for (unsigned i = 0; i < item.size(); ++i)
      call->parcels[i].marks = outlet->marks_of(item[i], item.address());
  }
  enter(*call, now);
}

void Worker::enter(Call& call, Ns now) {
  call.element = call.last->far.element.get();
  if (call.element == nullptr) return;
  const Traits& traits = call.element->traits();
  if (!traits.is_plumbing) {
    for (Parcel& parcel : call.parcels) parcel.cargo.allowance.count_thread();
  }
  call.element->receive(call.last->far.pad, call.parcels, now);
  // A sink that is not playing holds its buffer until it is.
  if (traits.role == Role::kAudioSink || (traits.is_sink() && !call.element->is_playing()))
    call.arrived = now;
  scopes_.show(call.cargo, call.element->name());
  if (traits.role == Role::kAudioSink) scopes_.show_wait();
}

void Worker::end_push(GstFlowReturn result) {
  Call* call = innermost();
  if (call == nullptr || call->open_relays-- > 0) return;
  const Call* outer = depth_ > 1 ? &calls_[depth_ - 2] : nullptr;
  scopes_.end_slice();
  const Ns now = now_ns();
  if (Element* element = call->element) {
    add_later_work(*call, now);
    if (element->traits().is_sink()) call->deliver(result == GST_FLOW_OK, now);
    element->end_call(call->last->far.pad, call->settings(),
                      {now, result == GST_FLOW_OK, call->has_let_go});
  }
  scopes_.show(outer != nullptr ? outer->cargo : Cargo(), nullptr);
  close_call(outer != nullptr ? now : now_ns());
}

void Worker::begin_pull(GstPad* pad) {
  const Ns now = now_ns();
  const std::shared_ptr<Link> link = links_.of(pad, now);
  const Call* outer = innermost();
  if (outer == nullptr && link->near.element) add_own_work(*link->near.element, {}, 0, now);
  Call& call = open_call(link, now);
  call.is_pull = true;
  call.last = link;
  call.element = link->far.element.get();
  if (outer != nullptr) call.cargo = outer->cargo;
  if (call.element != nullptr) scopes_.show(call.cargo, call.element->name());
}

/// A buffer is a frame if a sink pulls it. A demuxer or a parser that pulls begins frames itself.
void Worker::end_pull(GstBuffer* buffer) {
  Call* call = innermost();
  if (call == nullptr) return;
  const Element* puller = calls_.front().first->near.element.get();
  const bool is_for_sink =
      calls_.front().is_pull && puller != nullptr && puller->traits().is_sink();
  End& source = call->first->far;
  if (is_for_sink && buffer != nullptr && !call->cargo && source.outlet) {
    const RunUp run_up{.free_since = calls_.front().began};
    call->cargo = source.outlet->begin_frame(
        source.outlet->marks_of(buffer, buffer),
        {source.pad, *source.element, source.settings, run_up, 0, now_ns()});
  }
  if (depth_ > 1) {
    Call& outer = calls_[depth_ - 2];
    if (is_for_sink) outer.cargo = call->cargo;
    scopes_.show(outer.cargo, outer.element != nullptr ? outer.element->name() : nullptr);
    close_call(0);
    return;
  }
  scopes_.show({}, nullptr);
  const Ns now = now_ns();
  for (const auto& frame : call->cargo.frames()) frame->arrive({now});
  close_call(now);
}

/// No hook tells when an element begins to work on a thread of its own. It is taken to begin once
/// the thread is free and the inputs are there.
void Worker::add_own_work(const Element& element, const Cargo& cargo, Ns ready, Ns now) {
  const Role role = element.traits().role;
  if (role == Role::kQueue || role == Role::kAppSource || run_up_.free_since == 0) return;
  const Ns begin = std::max({run_up_.free_since, run_up_.waited_until, ready});
  if (role != Role::kSource) return scopes_.add_past(cargo, element.name(), begin, now);
  // A live source either makes a buffer and waits for its time, or sleeps until a device has one.
  if (run_up_.waited_from != 0) {
    const Ns made_from = std::max(run_up_.free_since, element.playing_since());
    scopes_.add_past({}, element.name(), made_from, run_up_.waited_from);
  } else if (!calls_.front().first->near.settings.is_live) {
    scopes_.add_past(cargo, element.name(), begin, now);
  }
}

void Worker::add_later_work(Call& call, Ns now) {
  if (call.resumed != 0 && now - call.resumed >= kLeastLaterWork)
    scopes_.add_past({}, call.element->name(), call.resumed, now);
  call.resumed = 0;
}

void Worker::notice_event(GstPad* pad, GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (!GST_PAD_IS_SRC(pad) || (type != GST_EVENT_CAPS && type != GST_EVENT_SEGMENT &&
                               type != GST_EVENT_FLUSH_STOP && type != GST_EVENT_EOS)) {
    return;
  }
  const Ns now = now_ns();
  const std::shared_ptr<Link> link = links_.of(pad, now);
  if (link->near.outlet) link->near.outlet->notice(event, now);
  if (type == GST_EVENT_FLUSH_STOP && link->far.element) link->far.element->flush(link->far.pad);
  if (type == GST_EVENT_EOS && link->near.element) link->near.element->drain();
  if (type == GST_EVENT_SEGMENT) link->yields_frames.reset();
  // The thread may have been idle, or have served another element.
  if (type == GST_EVENT_SEGMENT && depth_ == 0) run_up_.free_since = now;
}

void Worker::begin_wait() {
  if (Call* call = innermost(); call != nullptr && call->element != nullptr)
    add_later_work(*call, now_ns());
  scopes_.show_wait();
}

void Worker::end_wait(Ns from, Ns target) {
  Call* call = innermost();
  const Element* element = call != nullptr ? call->element : nullptr;
  if (scopes_.is_waiting()) {
    scopes_.show(call != nullptr ? call->cargo : Cargo(),
                 element != nullptr ? element->name() : nullptr);
  }
  const Ns now = now_ns();
  if (target != 0 && element != nullptr) call->notice_wait(from, target);
  // An interrupted wait has its time yet to come.
  if (target != 0 && target <= now) run_up_.released = std::max(run_up_.released, target);
  if (call != nullptr) return;
  if (run_up_.waited_from == 0) run_up_.waited_from = from;
  run_up_.waited_until = now;
}

void Worker::notice_qos(Element& element, Ns pts) {
  const Call* call = innermost();
  if (element.traits().is_sink() && call != nullptr && call->element == &element)
    element.drop(call->cargo, "late");
  element.drop_late(pts);
}

/// A sink that has shown nothing for a second shows a late buffer after all, and warns.
void Worker::notice_warning(const Element& element) {
  if (Call* call = innermost(); call != nullptr && call->element == &element)
    call->is_too_late = false;
}

void Worker::notice_new_buffer(const void* buffer) {
  if (Call* call = innermost()) call->has_made_buffer = true;
  if (has_pulled_) Bridge::get().notice_buffer(this, buffer);
}

/// A leaky queue says nothing of what it drops, but lets go of it in the call that brings the next.
void Worker::notice_reference(const void* object, int change) {
  Call* call = innermost();
  if (call == nullptr || call->element == nullptr || call->parcels.empty() ||
      call->element->traits().role != Role::kQueue) {
    return;
  }
  if (object == call->parcels.front().marks.item) call->references += change;
  // A queue that needs to mark a shared buffer takes a copy, and lets go of the buffer too.
  if (call->references < 0 && !call->has_made_buffer) call->has_let_go = true;
  if (change < 0 && call->settings().leak == Settings::Leak::kOldest)
    call->element->notice_release(call->last->far.pad, object);
}

void Worker::notice_sample_of(const void* buffer) {
  const Call* call = innermost();
  const Cargo cargo = Bridge::get().notice_pull(this, buffer, call ? call->element : nullptr);
  has_pulled_ = true;
  if (call != nullptr || !cargo) return;
  // This shows which thread the frames went to.
  scopes_.show(cargo, "pull sample");
  scopes_.show({}, nullptr);
}

}  // namespace weft::gstreamer
