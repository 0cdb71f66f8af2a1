import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import io

import subspace_regions as sr

X, Y, _ = sr.make_data(3, 2, [2], 0.5, 30)
NAMES = [f"X_{i}_{j}" for i in (1, 2, 3) for j in (1, 2)]
TABLE = pd.DataFrame(X.reshape(30, 6), columns=NAMES).assign(y=Y)
CSV = TABLE.to_csv(index=False, lineterminator="\n")


def assert_loads(path, **options):
    for found, expected in zip(sr.load(path, **options), (X, Y)):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_sample_axis_is_matched_to_y(tmp_path, axis):
    arrays = {"X": np.moveaxis(X, 0, axis), "y": Y}
    np.savez(tmp_path / "a.npz", **arrays)
    io.savemat(tmp_path / "a.MAT", arrays, appendmat=False, oned_as=("row", "column")[axis % 2])
    assert_loads(tmp_path / "a.npz")
    assert_loads(tmp_path / "a.MAT")


def test_an_ambiguous_axis_is_asked_for(tmp_path):
    io.savemat(path := tmp_path / "a.mat", {"X": np.moveaxis(X[:3], 0, 2), "y": Y[:3]})
    with pytest.raises(ValueError, match="sample_axis"):
        sr.load(path)
    np.testing.assert_array_equal(sr.load(path, sample_axis=-1)[0], X[:3])


def test_the_order_of_flat_matrices_is_asked_for(tmp_path):
    io.savemat(path := tmp_path / "a.mat", {"A": X.mT.reshape(30, 6).T, "b": Y})
    names = {"x_name": "A", "y_name": "b"}
    for options, message in [
        ({}, "holds A, b"),
        (names, "shape"),
        (names | {"shape": (3, 2)}, "order"),
    ]:
        with pytest.raises(ValueError, match=message):
            sr.load(path, **options)
    assert_loads(path, **names, shape=(3, 2), order="columns")


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", ", ") + "\n\n",
        CSV.replace("\n", ",,\n") + ",,,,,,,,\n",
        "sep=;\n" + CSV.replace(",", ";"),
        CSV.upper().replace("-", "\u2212"),
        TABLE.to_csv(),
        TABLE.to_csv(index=False, sep=";", decimal=","),
        TABLE.to_csv(index=False, sep="\t"),
        TABLE.to_csv(index=False, quoting=1),
        TABLE.iloc[:, ::-1].to_csv(index=False),
    ],
    ids=range(12),
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    assert_loads(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.to_csv(index=False, header=False), "header"),
        (TABLE.assign(y=TABLE.y.mask(TABLE.index == 4)).to_csv(index=False), "row 5, is empty"),
        (CSV + "1,2,3,4,5,6,#DIV/0!\n", "holds '#DIV/0!'"),
        (CSV + "1,2,3,4,5,6,7,8\n", "unequal length"),
        (CSV.replace("X_1_2", "X_1_1"), "two columns are named"),
        (TABLE.assign(age=1).to_csv(index=False), "'age' is neither"),
        (TABLE.drop(columns="X_2_1").to_csv(index=False), "exactly once"),
        ("y;X_1_1\n1.234;5.678\n", "thousands"),
        (CSV.encode("utf-16"), "UTF-16"),
        ("", "header"),
    ],
    ids=range(10),
)
def test_a_faulty_table_names_its_fault(tmp_path, content, message):
    (path := tmp_path / "a.csv").write_bytes(getattr(content, "encode", lambda: content)())
    with pytest.raises(ValueError, match=message):
        sr.load(path)


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([{}]), y=Y)
    with pytest.raises(TypeError, match="pickled"):
        sr.load(tmp_path / "a.npz")


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    np.savez(path := tmp_path / "a.npz", y=Y)
    with zipfile.ZipFile(path, "a") as archive, archive.open("X.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 999, 999)}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(ValueError, match="the limit is 500,000,000"):
        sr.load(path)


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.6])
def test_a_file_cut_short_is_an_error(tmp_path, name, kept):
    np.savez(tmp_path / "a.npz", X=X, y=Y)
    io.savemat(tmp_path / "a.mat", {"y": Y, "X": X})
    content = (path := tmp_path / name).read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ValueError, match=name):
        sr.load(path)


def test_counts_load_from_json_and_a_repeated_key_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text('{"X": {"0": 3}}', "utf-8-sig")
    assert sr.load_counts(path) == {"X": {"0": 3}}
    path.write_text('{"X": {"0": 3}, "X": {"0": 4}}')
    with pytest.raises(ValueError, match="'X' appears twice"):
        sr.load_counts(path)
