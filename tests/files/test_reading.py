import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import io

import subspace_regions as sr

X, Y, _ = sr.make_data(3, 2, [2], 0.5, 30)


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
    np.testing.assert_array_equal(sr.load(path, sample_axis=-1).X, X[:3])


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


@pytest.mark.parametrize("name", ["string.mat", "v73.mat"])
def test_matlab_files_with_strings_structs_and_sparse_arrays(root, name):
    path = root / "tests" / "files" / "matlab" / name
    squares = np.arange(24).reshape(4, 3, 2) ** 2
    for options, expected in [
        ({}, squares),
        ({"x_name": "s.A", "y_name": "b"}, (1 + 2j) * squares),
        ({"x_name": "S", "shape": (3, 2), "order": "rows"}, squares),
    ]:
        found, y = sr.load(path, **options)
        np.testing.assert_array_equal(found, expected)
        assert y.tolist() == [1.5, -2, 4, 8]


def test_arrays_are_found_inside_a_struct_unless_two_could_be_meant(tmp_path):
    arrays = {"X": np.moveaxis(X, 0, 2), "y": Y}
    io.savemat(path := tmp_path / "a.mat", {"study": {"title": "first", "data": arrays}})
    assert_loads(path)
    io.savemat(path, {"train": arrays, "test": arrays})
    with pytest.raises(ValueError, match="several arrays 'X'; it holds train.X, test.X"):
        sr.load(path)
    assert_loads(path, x_name="test.X", y_name="test.y")


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_other_arrays_are_covariates_groups_and_weights(tmp_path, name):
    site = np.array(["north", "east"] * 15)
    arrays = {"X": X, "y": Y, "Z": X[:, 0], "age": 2 * Y, "w": Y**2}
    np.savez(tmp_path / "a.npz", **arrays, site=site)
    io.savemat(tmp_path / "a.mat", arrays | {"site": site.astype(object)})
    data = sr.load(tmp_path / name, covariates=["Z", "age"], groups="site", weights="w")
    assert list(data.covariates) == ["Z_1", "Z_2", "age"] and list(data.groups) == list(site)
    np.testing.assert_array_equal(data.covariates, np.c_[X[:, 0], 2 * Y])
    np.testing.assert_array_equal(data.weights, Y**2)
    with pytest.raises(ValueError, match="Z must be a vector of 30 values"):
        sr.load(tmp_path / name, weights="Z")


def test_arrays_of_several_responses_and_of_entries(tmp_path):
    np.savez(path := tmp_path / "a.npz", X=X[:, :, 0], Y=X[:, 0], i=[7.0, 2], j=[1, 1], v=[4, 5])
    data = sr.load(path)
    assert data.layout == "responses" and (data.X.shape, data.y.shape) == ((30, 3), (30, 2))
    data = sr.load(path, entries=("i", "j", "v"))
    assert data.X.tolist() == [[1, 0], [0, 0]] and data.labels == ([2, 7], [1])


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


@pytest.mark.parametrize("name", ["a.npz", "a.mat", "packed.mat", "v73.mat", "a.xlsx"])
def test_a_file_cut_short_is_said_to_be_damaged(root, tmp_path, name):
    np.savez(tmp_path / "a.npz", X=X, y=Y)
    io.savemat(tmp_path / "a.mat", {"X": X, "y": Y})
    io.savemat(tmp_path / "packed.mat", {"X": X, "y": Y}, do_compression=True)
    pd.DataFrame({"X_1_1": Y, "y": Y}).to_excel(tmp_path / "a.xlsx")
    shutil.copy(root / "tests" / "files" / "matlab" / "v73.mat", tmp_path)
    content = (path := tmp_path / name).read_bytes()
    for kept in (0, 0.03, 0.1, 0.3, 0.6, 0.95):
        path.write_bytes(content[: int(kept * len(content))])
        with pytest.raises(ValueError, match=f"{name} is damaged or cut short"):
            sr.load(path)


def test_counts_load_from_json_and_a_repeated_key_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text('{"X": {"0": 3}}', "utf-8-sig")
    assert sr.load_counts(path) == {"X": {"0": 3}}
    path.write_text('{"X": {"0": 3}, "X": {"0": 4}}')
    with pytest.raises(ValueError, match="'X' appears twice"):
        sr.load_counts(path)
