"""What the tests of --per and --probe share."""

FRAMES = "select stream, number, status from frame order by stream, number"
SLICES = "select name, count(*) from slice where category = 'probe' group by name"
# Each slice, with the stream and number of its frame, and whether it threw.
CALLS = """select name, coalesce(stream || ' ' || number, ''),
    exists(select 1 from args where args.arg_set_id = slice.arg_set_id and key = 'threw')
    from slice left join frame on frame.id = frame_id where category = 'probe' order by slice.ts"""


def record(shell, arguments, launcher="weft"):
    """Returns the program's output, and the recorder's lines before it has written."""
    outcome = shell.run(f"{launcher} record {arguments}")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout, outcome.stderr.partition("weft: wrote")[0].splitlines()


def frames(stream, count):
    return [(stream, str(number), "ok") for number in range(count)]
