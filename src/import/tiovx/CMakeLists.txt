target_sources(weft_foreign PRIVATE buffer_waits.cc dependencies.cc exports.cc faults.cc gaps.cc
               graphs.cc host.cc membership.cc name_table.cc reader.cc recordings.cc rows.cc spans.cc
               targets.cc)
