"""Each reader, from files to clean logs, beside a bare polars read of the same files."""

import datetime as dt
import gzip
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import arguments, print_table, timed

from phonetrait.ingest.files import open_export
from phonetrait.ingest.recognition import recognise
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import load_batch, stage_logs
from phonetrait.synthetic.study import simulate

PUBLIC = (
    "studentlife",
    "copenhagen",
    "friends-and-family.zip",
    "spotify",
    "beiwe.zip",
    "radar-base.zip",
)


def ours(settings):
    """Recognise, read, sort, deduplicate, validate and localise; return the rows read."""
    with tempfile.TemporaryDirectory() as folder:
        staged = stage_logs(settings, Path(folder))
        return sum(load_batch(staged, i).counts["read"].sum() for i in range(staged.batches))


def bare(files):
    """Unpack each file and hand it to polars, which does nothing but parse."""
    for file in files:
        source = file.location
        if not isinstance(source, str):
            archive, member = source
            source = archive.read(member)
            source = gzip.decompress(source) if file.name.endswith(".gz") else source
        if file.suffix == ".json":
            pl.read_json(source)
        else:
            pl.read_csv(source, truncate_ragged_lines=True, ignore_errors=True)


def compare(label, path, repeats):
    settings = LogSettings(path=path, timezone="America/New_York")
    with open_export(path) as found:
        claims = recognise(found, settings)
        files = [file for _, claimed in claims for file in claimed]
        floor, _ = timed(lambda: bare(files), repeats)
    seconds, rows = timed(lambda: ours(settings), repeats)
    return {
        "Reader": claims[-1][0].name,
        "Logs": label,
        "Files": f"{len(files):,}",
        "Rows": f"{rows:,}",
        "Ours, s": seconds,
        "polars, s": floor,
        "Ratio": seconds / floor,
    }


def made(folder, write):
    """Write an input once; later runs reuse it."""
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        write(folder)
        (folder / "done").touch()
    return folder / "logs"


def shuffled_with_text_times(plain, folder):
    (folder / "logs").mkdir(parents=True)
    for file in plain.glob("*.csv"):
        rows = pl.read_csv(file, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
        if "time" in rows.columns:
            time = pl.from_epoch(pl.col("time").cast(pl.Int64), "ms")
            rows = rows.with_columns(time.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"))
        rows.write_csv(folder / "logs" / file.name)


def hourly_files(count, folder):
    """Write Beiwe's layout: a month of hourly GPS files for each person."""
    for number in range(count):
        person, hour = divmod(number, 720)
        start = dt.datetime(2024, 5, 1, tzinfo=dt.UTC) + dt.timedelta(hours=hour)
        path = folder / "logs" / f"p{person}" / "gps" / f"{start:%Y-%m-%d %H}_00_00+00_00.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        first = int(start.timestamp() * 1000)
        lines = (f"{first + i * 60_000},{start:%FT%T},52.5{i:02},13.4,30,10\n" for i in range(50))
        path.write_text(
            "timestamp,UTC time,latitude,longitude,altitude,accuracy\n" + "".join(lines)
        )


def bluetooth_scans(count, folder):
    """Write Copenhagen's Bluetooth file, which the public copy lacks."""
    (folder / "logs").mkdir(parents=True)
    rng = np.random.default_rng(0)
    scans = {
        "timestamp": np.sort(rng.integers(0, 28 * 288, count)) * 300,
        "user_a": rng.integers(0, 700, count),
        "user_b": rng.choice([-1, -1, -2, *range(700, 703)], count),
        "rssi": rng.integers(-100, -40, count),
    }
    pl.DataFrame(scans).write_csv(folder / "logs" / "bt_symmetric.csv")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--people", type=int, default=100, help="size of the simulated studies")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    people = options.people
    work = options.work / f"readers-{people}"

    def study(name):
        return made(work / name, lambda to: simulate(to, people=people, days=30, format=name))

    plain = study("plain")
    inputs = {
        "simulated": plain,
        "simulated, shuffled, ISO times": made(
            work / "shuffled", lambda to: shuffled_with_text_times(plain, to)
        ),
        "simulated Android and iOS": study("aware"),
        "simulated hourly files": made(work / "hourly", lambda to: hourly_files(200 * people, to)),
        "simulated Bluetooth": made(
            work / "scans", lambda to: bluetooth_scans(20_000 * people, to)
        ),
    }
    inputs |= {name: options.data / name for name in PUBLIC if (options.data / name).exists()}
    print_table([compare(label, path, options.repeats) for label, path in inputs.items()])


if __name__ == "__main__":
    main()
