-- group by name
select name, count(*), sum(dur) from slice group by name order by 3 desc, 1 limit 20;
-- top 10 by duration
select name, dur from slice order by dur desc limit 10;
-- statistics of one name
select count(*), min(dur), max(dur), sum(dur) from slice where name = 'relu_5';
-- outermost slices, by category
select category, count(*), sum(dur) from slice where depth = 0 group by category;
-- slices over 1 ms, by name
select name, count(*) from slice where dur > 1000000 group by name order by 2 desc, 1 limit 20;
-- LIKE
select count(*), sum(dur) from slice where name like '%conv%';
-- join on parent
select parent.name, count(*), sum(child.dur)
from slice child join slice parent on parent.id = child.parent_id
where child.name = 'copy_0' group by 1 order by 2 desc, 1 limit 20;
-- join on time
select count(*), sum(other.dur)
from slice mine join slice other on other.ts between mine.ts and mine.ts + mine.dur
where mine.name = 'decode::copy_11' and mine.dur < 1000000 and other.track_id != mine.track_id;
-- join with args
select name, sum(int_value) from slice join args using (arg_set_id)
where key = 'PREFIXbytes' group by name order by 2 desc, 1 limit 20;
-- filter by extract_arg
select count(*), sum(dur) from slice where extract_arg(arg_set_id, 'PREFIXshape') = '1x8';
