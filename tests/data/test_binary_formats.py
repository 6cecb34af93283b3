import pickle
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from jaxdx.data import Overrides, limits, load, read
from jaxdx.errors import InputError, InputWarning

FS = 8000


def frame(x):
    return pd.DataFrame({"time (s)": np.arange(x.shape[1]) / FS, "a": x[0], "b": x[1], "state": "ok"})


def write_hdf5(path, x):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate"] = FS
        for name, row in zip("ab", x, strict=True):
            file.create_dataset(f"rig/{name}", data=row, compression="gzip").attrs["units"] = "g"


def write_mat_7_3(path, x):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("rig").attrs["MATLAB_class"] = np.bytes_("struct")
        for name, value in {"a": x[:1], "b": x[1:], "Fs": [[float(FS)]]}.items():
            file["rig"].create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_tdms(path, x):
    properties = {"wf_increment": 1 / FS, "unit_string": "g"}
    with TdmsWriter(path) as file:
        for half in np.split(x, 2, axis=1):
            file.write_segment(
                [ChannelObject("rig", n, r, properties) for n, r in zip("ab", half, strict=True)]
            )


def write_uff(path, x):
    place = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1, "x": np.arange(x.shape[1]) / FS}
    kinds = {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
    records = [
        dict(
            type=58, binary=0, id1=name, data=row, func_type=kind, orddenom_spec_data_type=0, **place, **kinds
        )
        for name, row, kind in [("a", x[0], 1), ("spectrum", x[0] ** 2, 2), ("b", x[1], 1)]
    ]
    pyuff.UFF(str(path)).write_sets(records, mode="add")


def write_stamped_parquet(path, x):
    index = pd.date_range("2024-03-05", periods=x.shape[1], freq="125us", tz="UTC")
    pd.DataFrame({"a": x[0], "b": x[1]}, index=index).to_parquet(path)


WRITERS = {
    "struct.mat": lambda path, x: savemat(path, {"rig": {"a": x[0], "b": x[1]}, "settings": {"Fs": FS}}),
    "time.mat": lambda p, x: savemat(
        p, {"a": x[0], "b": x[1], "t": np.arange(400) / FS}, do_compression=True
    ),
    "matrix.mat": lambda path, x: savemat(path, {"data": np.c_[np.arange(400) / FS, x.T]}),
    "version4.mat": lambda path, x: savemat(path, {"x": x, "fs": FS}, format="4"),
    "version73.mat": write_mat_7_3,
    "a.h5": write_hdf5,
    "a.npz": lambda path, x: np.savez_compressed(path, a=x[0], b=x[1], dt=1 / FS, name="pump"),
    "a.npy": lambda path, x: np.save(path, np.c_[np.arange(400) / FS, x.T].astype(">f8")),
    "records.npy": lambda path, x: np.save(path, frame(x).drop(columns="state").to_records(index=False)),
    "a.wav": lambda path, x: wavfile.write(path, FS, x.T),
    "a.flac": lambda path, x: soundfile.write(path, x.T, FS, "PCM_24"),
    "a.tdms": write_tdms,
    "a.uff": write_uff,
    "a.parquet": lambda path, x: frame(x).to_parquet(path),
    "stamped.parquet": write_stamped_parquet,
    "a.xlsx": lambda path, x: frame(x).to_excel(path, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_a_formats_own_library_writes_is_read(name, noise, tmp_path):
    WRITERS[name](tmp_path / name, noise / 8)
    contents = read(tmp_path / name)
    assert contents.fs == FS
    np.testing.assert_allclose([channel.values for channel in contents.channels], noise / 8, atol=2e-7)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.01, 0.6, 0.9])
def test_a_truncated_file_gets_one_line(name, share, noise, tmp_path, refusal):
    path = tmp_path / name
    WRITERS[name](path, noise / 8)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert any(words in refusal(read, path) for words in ("cut short", "is empty"))


@pytest.mark.parametrize(
    "suffix", ["mat", "h5", "npy", "npz", "wav", "tdms", "uff", "parquet", "xlsx", "csv"]
)
@pytest.mark.parametrize(
    "content",
    [b"<html><body>404 Not Found</body></html>\n" * 9, np.random.default_rng(0).bytes(3000)],
    ids=["html", "noise"],
)
def test_a_wrong_file_gets_one_line(suffix, content, write, refusal):
    assert refusal(load, write(content, f"wrong.{suffix}"))


@pytest.mark.parametrize("name", ["struct.mat", "a.h5", "a.npy", "a.wav", "a.tdms", "a.parquet", "a.uff"])
def test_content_outranks_the_extension(name, noise, tmp_path):
    WRITERS[name](tmp_path / name, noise)
    assert read((tmp_path / name).rename(tmp_path / "logger.dat")).fs == FS


@pytest.mark.parametrize("name", ["a.h5", "a.tdms"])
def test_units_are_read(name, noise, tmp_path):
    WRITERS[name](tmp_path / name, noise)
    assert [channel.unit for channel in read(tmp_path / name).channels] == ["g", "g"]


def test_paderborn_structs_go_by_their_names(noise, tmp_path):
    def structs(*rows):
        return np.array(list(rows), dtype=[(name, object) for name in ("Name", "Data", "Raster", "Unit")])

    times = structs(("", np.arange(25) / 4000, "Mech_4kHz", "s"), ("", np.arange(400) / 64000, "Host", "s"))
    signals = structs(("force", noise[1, :25], "Mech_4kHz", "N"), ("vibration_1", noise[0], "Host", ""))
    savemat(tmp_path / "K001_1.mat", {"K001_1": {"Info": {"Revision": 1}, "X": times, "Y": signals}})
    found = [(channel.name, channel.unit, channel.fs) for channel in read(tmp_path / "K001_1.mat").channels]
    assert found == [("force", "N", 4000), ("vibration_1", None, 64000)]
    [recording] = load(tmp_path / "K001_1.mat", Overrides(channel="vibration"))
    np.testing.assert_allclose(recording.signal[0], noise[0], atol=1e-6)


def test_a_rate_does_not_spread_to_another_struct(noise, tmp_path):
    savemat(tmp_path / "a.mat", {"fast": {"x": noise[0], "fs": FS}, "slow": {"x": noise[1]}})
    assert [channel.fs for channel in read(tmp_path / "a.mat").channels] == [FS, None]


def test_a_nan_names_its_sample(noise, tmp_path, refusal):
    noise[0, 17] = np.nan
    np.save(tmp_path / "a.npy", noise[0])
    assert "nan at sample 18" in refusal(load, tmp_path / "a.npy", Overrides(fs=FS))


def test_pickles_are_never_run(tmp_path, refusal):
    class MakesAFile:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([MakesAFile()]))
    np.savez(tmp_path / "a.npz", x=np.array([MakesAFile()]))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(MakesAFile()))
    assert "pickled" in refusal(read, tmp_path / "a.npy")
    assert "pickled" in refusal(read, tmp_path / "a.npz")
    refusal(read, tmp_path / "b.npy")
    assert not (tmp_path / "ran").exists()


def test_hdf5_cannot_reach_into_other_files(tmp_path, write, refusal):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (8,), "u1", external=[(write("private!", "other"), 0, 8)])
    assert "other files" in refusal(read, tmp_path / "a.h5")


def test_declared_sizes_past_the_limits_are_refused_before_reading(tmp_path, refusal):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (10**12,), "f8", chunks=(1024,))
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
        )
    variable = zlib.compress(struct.pack("<II", 14, 4 * 10**9))
    header = b"MATLAB 5.0".ljust(124) + b"\x00\x01IM"
    (tmp_path / "a.mat").write_bytes(header + 3 * (struct.pack("<II", 15, len(variable)) + variable))
    np.save(tmp_path / "wide.npy", np.zeros((1025, 1030), "i1"))
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "path", 1
    book.save(tmp_path / "a.xlsx")
    for name in ("a.h5", "a.npy", "a.mat", "wide.npy", "a.xlsx"):
        assert "past the limit" in refusal(read, tmp_path / name)


@pytest.mark.parametrize("name", ["a.npz", "a.xlsx"])
def test_archives_are_measured_unpacked(name, tmp_path, monkeypatch, refusal):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_SHEET_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(200_000))
    assert "200,000 bytes" in refusal(read, tmp_path / name)


def test_libraries_load_only_for_their_format(noise, tmp_path):
    WRITERS["struct.mat"](tmp_path / "a.mat", noise)
    frame(noise).to_csv(tmp_path / "a.csv")
    script = (
        "import sys, jaxdx.data as d\n"
        "heavy = 'jax scipy scipy.signal pandas pyarrow h5py pooch nptdms pyuff soundfile'.split()\n"
        "for path in [[], *([p] for p in sys.argv[1:])]:\n"
        "    [d.resample(d.load(p, d.Overrides(channel='a'))[0], 3000) for p in path]\n"
        "    print([name for name in heavy if name in sys.modules])"
    )
    command = [sys.executable, "-c", script, tmp_path / "a.mat", tmp_path / "a.csv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["[]", "['scipy']", "['scipy', 'pyarrow']"]


def test_a_matlab_object_in_a_struct_is_no_channel(noise, tmp_path):
    reference = np.uint32([0xDD000000, 2, 1, 1, 1, 1])
    savemat(tmp_path / "a.mat", {"run": {"x": noise[0], "started": reference}})
    contents = read(tmp_path / "a.mat")
    assert [channel.name for channel in contents.channels] == ["run.x"]
    assert "run.started" in contents.left_out[0]


def test_paderborns_uneven_times_and_its_speed(tmp_path):
    def structs(*rows):
        return np.array(list(rows), dtype=[(name, object) for name in ("Name", "Data", "Raster", "Unit")])

    fast = np.r_[0, np.cumsum(np.random.default_rng(0).uniform(0.8, 1.2, 6399))] / 64000
    times = structs(("", np.arange(400) / 4000, "Mech", ""), ("", fast + 0.01 * (fast > 0.04), "Host", ""))
    signals = structs(
        ("speed", np.linspace(899, 901, 400), "Mech", ""), ("vibration_1", np.sin(fast), "Host", "")
    )
    savemat(tmp_path / "a.mat", {"a": {"X": times, "Y": signals}})
    with pytest.warns(InputWarning, match="uneven time steps"):
        parts = load(tmp_path / "a.mat", Overrides(fs=64000))
    assert [part.seconds for part in parts] == pytest.approx([0.04, 0.06], abs=0.001)
    assert [part.rpm for part in parts] == pytest.approx([899.4, 900.5], abs=0.1)


def test_half_an_rf64_file_is_not_whole(noise, tmp_path, refusal):
    soundfile.write(path := tmp_path / "a.wav", noise.T / 8, FS, format="RF64")
    assert len(read(path).channels[0].values) == 400
    path.write_bytes(path.read_bytes()[:900])
    assert "cut short" in refusal(read, path)


def test_a_uff_record_in_rpm_is_the_speed(noise, tmp_path):
    write_uff(path := tmp_path / "a.uff", np.stack([noise[0], 1500 + noise[1]]))
    *records, last = pyuff.UFF(str(path)).read_sets()
    pyuff.UFF(str(tmp_path / "b.uff")).write_sets(
        [*records, last | {"ordinate_spec_data_type": 19}], mode="add"
    )
    [recording] = load(tmp_path / "b.uff")
    assert (recording.channels, recording.rpm) == (("a",), pytest.approx(1500, abs=1))


def test_tdms_counts_without_their_scale_are_not_g(tmp_path):
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Unheard", "NI_Scaling_Status": "unscaled"}
    with TdmsWriter(tmp_path / "a.tdms") as file:
        file.write_segment([ChannelObject("rig", "a", np.int16([5, -3, 8]), {"unit_string": "g", **scale})])
    [channel] = read(tmp_path / "a.tdms").channels
    assert (channel.unit, "raw counts" in channel.caution) == ("counts", True)


def test_a_tdms_segment_that_was_never_closed_is_read(noise, tmp_path):
    write_tdms(path := tmp_path / "a.tdms", noise)
    data = path.read_bytes()
    at = data.rindex(b"TDSm") + 12
    path.write_bytes(data[:at] + b"\xff" * 8 + data[at + 8 :])
    channel = read(path).channels[0]
    np.testing.assert_array_equal(channel.values, noise[0])
    assert "did not close" in channel.caution


def test_hdf5_is_scaled_by_its_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.int16([4, -2, 0])).attrs.update(scale_factor=0.5, add_offset=1.0)
    assert list(read(tmp_path / "a.h5").channels[0].values) == [3, 0, 1]


def test_a_damaged_sound_file_gets_the_cause_alone(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"junk\n")
    with pytest.raises(InputError, match=r"sound file \(Format not recognised"):
        read(tmp_path / "a.wav")
