"""The AWARE, Beiwe and RADAR-base readers beside a bare polars read of the same files."""

import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import polars as pl
from timing import arguments, print_table, timed

from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import load_batch, stage_logs
from phonetrait.synthetic.study import simulate


def simulated(work, people, format):
    folder = work / f"platforms-{format}-{people}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        simulate(folder, people=people, days=30, format=format)
        (folder / "done").touch()
    return folder / "logs"


def hourly_gps(work, people):
    """Lay simulated fixes out as a Beiwe download: very many files of about 12 rows."""
    archive = work / f"platforms-beiwe-{people}.zip"
    if not archive.exists():
        time = pl.from_epoch("time", "ms")
        fixes = pl.read_csv(simulated(work, people, "plain") / "locations.csv").select(
            name=pl.format("{}/gps/{}.csv", "person", time.dt.strftime("%F %H_00_00+00_00")),
            line=pl.concat_str(
                "time",
                time.dt.strftime("%FT%T%.3f"),
                *("latitude", "longitude", "altitude", "accuracy"),
                separator=",",
            ),
        )
        files = fixes.group_by("name", maintain_order=True).agg(pl.col("line").str.join("\n"))
        header = "timestamp,UTC time,latitude,longitude,altitude,accuracy\n"
        with zipfile.ZipFile(archive.with_suffix(".part"), "w") as packed:
            for name, lines in files.iter_rows():
                packed.writestr(name, header + lines)
        archive.with_suffix(".part").rename(archive)
    return archive


def unpacked(archive, work):
    folder = work / f"platforms-unpacked-{archive.stem}"
    if not folder.exists():
        shutil.unpack_archive(archive, folder.with_suffix(".part"))
        folder.with_suffix(".part").rename(folder)
    return folder


def bare_read(folder):
    """Read each kind of file in one call, which is polars at its quickest."""
    kinds = {}
    for path in folder.rglob("*.csv*"):
        if path.stem[:2].isdigit():
            kind = (path.parent.name, path.parents[1].name if path.suffix == ".gz" else "")
            kinds.setdefault(kind, []).append(path)
        elif path.parent == folder:
            kinds[path] = [path]
    scans = (pl.scan_csv(paths, glob=False, ignore_errors=True) for paths in kinds.values())
    return sum(scan.collect().height for scan in scans)


def compare(name, export, folder):
    bare, rows = timed(partial(bare_read, folder), 2)
    with tempfile.TemporaryDirectory() as staging:
        settings = LogSettings(path=export, timezone="Europe/Berlin")
        reading, staged = timed(lambda: stage_logs(settings, Path(staging)))
        cleaning, _ = timed(lambda: [load_batch(staged, i).counts for i in range(staged.batches)])
    return {
        "Export": name,
        "Files": f"{sum(1 for _ in folder.rglob('*.csv*')):,}",
        "Rows": f"{rows:,}",
        "polars (s)": bare,
        "Reading (s)": reading,
        "Cleaning (s)": cleaning,
        "Reading / polars": reading / bare,
        "Both / polars": (reading + cleaning) / bare,
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--people", type=int, default=60, help="simulated people, 30 days each")
    options = parser.parse_args()
    work = options.work
    work.mkdir(parents=True, exist_ok=True)
    aware, beiwe = simulated(work, options.people, "aware"), hourly_gps(work, options.people)
    exports = [
        ("AWARE, simulated", aware, aware),
        ("Beiwe folder, simulated", unpacked(beiwe, work), unpacked(beiwe, work)),
        ("Beiwe zip, simulated (polars reads it unpacked)", beiwe, unpacked(beiwe, work)),
    ]
    for name, file in [("Beiwe sample", "beiwe.zip"), ("RADAR-base sample", "radar-base.zip")]:
        if (options.data / file).exists():
            folder = unpacked(options.data / file, work)
            exports.append((name, folder, folder))
    print_table([compare(*export) for export in exports])


if __name__ == "__main__":
    main()
