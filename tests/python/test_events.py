"""What the adapter records of an interpreter: collections, imports, the GIL and names."""

import pytest


def test_a_collection_is_a_slice_on_the_thread_that_ran_it(shell, python):
    shell.write(
        "app.py",
        """
        import gc, threading
        gc.disable()
        janitor = threading.Thread(target=lambda: [gc.collect(n) for n in (2, 0)], name="janitor")
        janitor.start()
        janitor.join()
        """,
    )
    shell.output_of(f"weft record -- {python} app.py")
    assert shell.query(
        """select slice.category, extract_arg(slice.arg_set_id, 'generation') from slice
           join track on track.id = track_id join thread using (utid)
           where slice.name = 'gc' and thread.name = 'janitor' order by ts"""
    ) == [("python", "2"), ("python", "0")]


def test_first_imports_are_slices(shell, python):
    shell.write("outer/__init__.py", "")
    shell.write("outer/part.py", "import outer.detail, inner")
    shell.write("outer/detail.py", "")
    shell.write("inner.py", "")
    shell.write(
        "app.py",
        """
        import importlib, outer.part, outer.part
        importlib.import_module("inner")
        try:
            import absent
        except ImportError:
            pass
        """,
    )
    shell.output_of(f"weft record -- {python} app.py")
    assert shell.query(
        """select name, depth from slice
           where name glob 'import outer*' or name in ('import inner', 'import absent')
           order by ts"""
    ) == [
        ("import outer.part", "0"),
        ("import outer", "1"),
        ("import inner", "1"),
        ("import absent", "0"),
    ]


def test_each_wait_for_the_gil_ends_with_its_holders_release(shell, python):
    # The main thread cannot go on, and so end the other's loop, without taking the GIL from it.
    shell.write(
        "app.py",
        """
        import os, threading, time
        def contend():
            done = False
            def spin():
                while not done:
                    pass
            holder = threading.Thread(target=spin, name="holder")
            holder.start()
            for _ in range(20):
                time.sleep(0.002)
            done = True
            holder.join()
        contend()
        if os.fork() == 0:
            contend()
            os._exit(0)
        os.wait()
        """,
    )
    shell.output_of(f"weft record -- {python} app.py")
    rows = shell.query(
        """select thread.upid, count(*), sum(incomplete), sum(exists (
             select 1 from instant join track t on t.id = instant.track_id
             join thread holder on holder.utid = t.utid
             where instant.category = 'lock.release' and instant.name = 'GIL'
               and holder.name = 'holder' and holder.upid = thread.upid
               and instant.ts between slice.ts and slice.ts + slice.dur))
           from slice join track on track.id = track_id join thread using (utid)
           where slice.category = 'lock.wait' and slice.name = 'GIL' and thread.name != 'holder'
           group by 1"""
    )
    assert len(rows) == 2
    for _, waits, incomplete, released in rows:
        assert int(waits) > 0
        assert (incomplete, released) == ("0", waits)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_threads_and_processes_have_pythons_names(shell, python, method):
    shell.write(
        "app.py",
        f"""
        import multiprocessing, threading
        def run(thread):
            thread.start()
            thread.join()
        def rename():
            threading.current_thread().name = "renamed"
        def child():
            run(threading.Thread(name="in the child"))
        if __name__ == "__main__":
            run(threading.Thread(name="a name that the kernel would cut, größer"))
            run(threading.Thread(target=rename, name="at first"))
            run(multiprocessing.get_context("{method}").Process(target=child, name="decoder"))
        """,
    )
    shell.output_of(f"weft record -- {python} app.py")
    names = {name for (name,) in shell.query("select name from thread")}
    assert {name for name in names if not name.startswith("python")} == {
        "a name that the kernel would cut, größer",
        "renamed",
        "decoder",
        "in the child",
    }
    assert shell.query("select * from instant where name = 'thread_name'") == []


def test_a_thread_has_the_name_that_another_gives_it(shell, python):
    shell.write(
        "app.py",
        """
        import threading
        go = threading.Event()
        ended = threading.Thread(name="ended")
        ended.start()
        ended.join()
        threads = [threading.Thread(target=go.wait, name="at first") for _ in range(3)]
        for number, thread in enumerate(threads):
            thread.start()
            thread.name = f"worker {number}"
        ended.name = "too late"  # One of the workers may have its ident by now.
        threading.Thread().name = "never started"
        go.set()
        """,
    )
    shell.output_of(f"weft record -- {python} app.py")
    names = shell.query("select name from thread where name not like 'python%' order by 1")
    assert names == [("ended",), ("worker 0",), ("worker 1",), ("worker 2",)]


def test_a_ring_keeps_the_name_of_a_thread_that_began_before_it(shell):
    shell.write(
        "app.py",
        """
        import gc, threading, time
        def work():
            for _ in range(2):
                for _ in range(100_000):
                    gc.collect(0)
                time.sleep(1.01)
        threading.Thread(target=work, name="old timer").start()
        """,
    )
    shell.output_of("weft record --mode ring --buffer 256K -- /usr/bin/python3 app.py")
    assert shell.query("select count(*) > 0 from loss where reason = 'overwritten'") == [("1",)]
    assert ("old timer",) in shell.query("select name from thread")
