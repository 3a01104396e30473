target_sources(weft_python PRIVATE calls.cc eval_hook.cc event_loop.cc functions.cc greenlets.cc monitoring.cc
                                   names.cc start.cc suspension.cc wishes.cc)
