#include "support/tour.h"

#include <utility>

namespace weft::test {

void TourTest::expect_tour(const std::string& trace) const {
  const std::pair<const char*, const char*> kExpected[] = {
      {"select p.name, t.name, pid = tid from process p join thread t using (upid)", "tour,tour,1"},
      {"select s.name, s.category, kind, depth, number, task.name, incomplete from slice s join "
       "(select id, kind from track) k on k.id = track_id left join frame f on f.id = s.frame_id "
       "left join (select id, name from task) task on task.id = task_id order by s.id",
       "load,app,thread,0,,,0\n"
       "infer,dnn,thread,0,0,,0\ndma,npu,engine,0,0,copy,0\nim2col,dnn,thread,1,0,conv,0\n"
       "infer,dnn,thread,0,1,,0\ndma,npu,engine,0,1,copy,0\nim2col,dnn,thread,1,1,conv,0\n"
       "report,app,thread,0,,,0"},
      {"select key, int_value, real_value, string_value from slice join args using (arg_set_id) "
       "where id = 1",
       "rows,-224,,\nscale,,0.5,\nlayout,,,nhwc"},
      {"select stream, number, deadline_ns, status from frame order by 1, 2",
       "camera,0,60000000000,ok\ncamera,1,60000000000,ok\ncamera,2,60000000000,dropped\nsensor,7,"
       "1000,missed"},
      {"select name, kind, device, count(frame_id), min(create_ts < submit_ts and submit_ts <= "
       "start_ts and start_ts < finish_ts), min(wait_ts < start_ts and finish_ts < done_ts and "
       "done_ts < release_ts) from task group by 1",
       "conv,compute,npu,2,1,1\ncopy,transfer,npu,2,1,"},
      {"select distinct key, int_value from task join args using (arg_set_id)", "bytes,4096"},
      {"select distinct r.device, engine, abs(dur - 9000) < 3 from task_run r join task on id = "
       "task_id where name = 'copy'",
       "npu,core0,1"},
      {"select a.name, b.name, count(*) from task_dep join task a on a.id = task_id join task b on "
       "b.id = after_task_id",
       "conv,copy,2"},
      {"select s.kind, name, count(*) from stall s join task on id = task_id group by 1",
       "lock,conv,2\nmemory,copy,2"},
      {"select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = "
       "slice_in",
       "load,report"},
      {"select name, category, key, int_value from instant join args using (arg_set_id)",
       "vsync,io,line,3"},
      {"select name, value from counter join track on id = track_id",
       "pool_bytes,9007199254740993\nload,0.25"},
      {"select source, level, message from log", "app,warning,loaded 7 layers of tiny"},
      {"select name, value from metadata", "model,tiny-1.2"},
      {"select count(*) from clock where name = 'npu timer' and error_ns < 1000", "1"},
      {"select name from stats union all select reason from loss", ""},
  };
  for (const auto& [sql, rows] : kExpected) EXPECT_EQ(query(sql, trace), rows) << sql;
}

}  // namespace weft::test
