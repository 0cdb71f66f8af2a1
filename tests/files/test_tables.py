import io
import warnings

import numpy as np
import pandas as pd
import pytest

import subspace_regions as sr

X, Y, _ = sr.make_data(3, 2, [4], 0.5, 30)
NAMES = [f"X_{i}_{j}" for i in (1, 2, 3) for j in (1, 2)]
TABLE = pd.DataFrame(X.reshape(30, 6), columns=NAMES).assign(y=Y)
IDS = [f"S {k}" for k in range(30)]


def csv(table=TABLE, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def savetxt(table, **options):
    np.savetxt(text := io.StringIO(), table, **options)
    return text.getvalue()


def with_row(table, label, row):
    return csv(pd.concat([table, pd.DataFrame([row], [label])]), index=True)


CSV = csv()
LINES = CSV.splitlines(keepends=True)
BY_COLUMNS = X.mT.reshape(30, 6)
MATLAB = {"shape": (3, 2), "order": "columns"}


@pytest.fixture
def load(tmp_path):
    """Load a text or a table. Every note must also be a warning."""

    def call(content, name="a.csv", **options):
        if content is not None:
            content = csv(content) if isinstance(content, pd.DataFrame) else content
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True, action="always") as caught:
            data = sr.load(tmp_path / name, **options)
        assert [str(warning.message) for warning in caught] == data.notes
        return data

    return call


def assert_clean(data, note=None):
    found_X, found_y = data
    np.testing.assert_allclose(found_X, X, rtol=1e-12)
    np.testing.assert_allclose(found_y, Y, rtol=1e-12)
    assert note in " ".join(data.notes) if note else not data.notes


FORMS = {
    "clean": CSV,
    "Windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "padding": CSV.replace(",", " , ") + "\n\n",
    "closing commas": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "capitals and typographic minus": CSV.upper().replace("-", "\u2212"),
    "pandas index": csv(index=True),
    "decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "quotes": csv(quoting=1),
    "reversed": csv(TABLE.iloc[:, ::-1]),
    "savetxt": savetxt(TABLE, delimiter=",", header=",".join(TABLE)),
    "savetxt with spaces": savetxt(TABLE, header=" ".join(TABLE)),
    "aligned": TABLE.to_string(index=False, float_format="%.17g"),
    "write.table": csv(TABLE.set_axis(IDS), sep=" ", index=True, index_label=False, quoting=2),
    "write.table with tabs": csv(sep="\t", index=True, index_label=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_people_save_them(load, form):
    assert_clean(load(FORMS[form]))


NOTED = {
    "'Response y, by dose', 'Date,2024' above": "Response y, by dose,,,,,\nDate,2024\n\n" + CSV,
    "'y against X' above": "y against X\n" + csv(sep=" "),
    "text column 'id'": csv(TABLE.assign(id=IDS)),
    "text column 'remark'": csv(TABLE.assign(remark=["redo, 1,5 h", "7", "y"] + 27 * [""])),
    "text column 'date'": csv(TABLE.assign(date="01.02.2024"), sep=";", decimal=","),
    "row-numbering column 'trial'": csv(TABLE.assign(trial=range(1, 31))),
    "empty lines 4, 33": "".join([*LINES[:3], "\n", *LINES[3:], ",,,,,,\n"]),
    "'Source: the lab'": CSV + "Source: the lab\n",
    "'mV mV": "".join([LINES[0], "mV," * 6 + "-\n", *LINES[1:]]),
}


@pytest.mark.parametrize("note", NOTED)
def test_what_is_left_out_is_said(load, note):
    assert_clean(load(NOTED[note]), note)


@pytest.mark.parametrize("delimiter", ["\t", r"\t", "tab"])
def test_a_tab_as_a_shell_passes_it(load, delimiter):
    assert_clean(load(csv(sep="\t"), delimiter=delimiter))


def test_thousands_are_read_once_the_decimal_mark_is_known(load):
    assert load('y,X_1_1\n"1,781.5",0.25').y == load("y;X_1_1\n1.781,5;0,25").y == 1781.5
    assert load("y;X_1_1\n1.234;5.678", decimal=",").y == 1234


def test_a_table_without_a_header_as_from_writematrix(load):
    assert_clean(load(savetxt(np.c_[BY_COLUMNS, Y], delimiter=","), **MATLAB), "Column 7 is taken")
    assert_clean(load(savetxt(np.c_[Y, BY_COLUMNS], delimiter="\t"), **MATLAB), "Column 1 is taken")
    alike = savetxt(np.c_[BY_COLUMNS, Y / Y.std()], delimiter=",")
    with pytest.raises(ValueError, match="y_name, such as '1' or '7'"):
        load(alike, **MATLAB)
    np.testing.assert_allclose(load(alike, y_name=7, **MATLAB).X, X)
    with pytest.raises(ValueError, match="names 'y', but its header is 'X_1_1"):
        load(TABLE.rename(columns={"y": "score"}), **MATLAB)


def test_a_first_row_that_holds_the_responses_column_number_is_not_a_header(load):
    classes = (np.arange(30) + 1) % 2
    data = load(savetxt(np.c_[classes, BY_COLUMNS], fmt="%.17g", delimiter=","), y_name=1, **MATLAB)
    np.testing.assert_array_equal(data.y, classes)
    np.testing.assert_allclose(data.X, X)


def test_the_numbers_that_pandas_writes_for_a_header_are_not_a_measurement(load):
    table = pd.DataFrame(np.c_[BY_COLUMNS, Y])
    with pytest.raises(ValueError, match="its header is '0,1,2,3,4,5,6'.*y_name"):
        load(table, **MATLAB)
    assert_clean(load(table, y_name=6, **MATLAB))


def test_workbooks(load, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes")
        TABLE.assign(id=IDS).to_excel(book, sheet_name="run 1", index=False, startrow=2, startcol=1)
    assert_clean(load(None, "a.xlsx"), "'id'")
    with pd.ExcelWriter(tmp_path / "a.xlsx", mode="a") as book:
        TABLE.to_excel(book, sheet_name="run 2")
    with pytest.raises(ValueError, match="'run 1', 'run 2' all hold data; give sheet"):
        load(None, "a.xlsx")
    assert_clean(load(None, "a.xlsx", sheet="run 2"))


@pytest.mark.parametrize(
    ("pattern", "rows", "columns"),
    [
        ("t{}_ch{}", [-100, 0, 50], [1, 2]),
        ("t{}_ch{}", [-100, -50, -20], [1, 2]),
        ("X[{};{}]", [-3, -2, -1], [-2, -1]),
        ("t{:+}ms_{}Hz", [-0.5, 0.25, 1], [9, 10]),
        ("X-{}-{}", [1, 2, 3], [1, 2]),
        ("sub-{:02}_run-{}", [1, 2, 10], [1, 2]),
        ("X{}.{}", [1, 2, 3], [0, 1]),
        ("X.{}.{}", [1, 2, 3], [1, 10]),
    ],
)
def test_names_give_the_matrix_its_order_and_labels(load, pattern, rows, columns):
    data = load(
        TABLE.set_axis([pattern.format(i, j) for i in rows for j in columns] + ["y"], axis=1)
    )
    assert_clean(data)
    assert data.labels == (rows, columns)


@pytest.mark.parametrize("seed", range(10))
def test_any_numbers_in_any_order_of_columns(load, seed):
    rng = np.random.default_rng(seed)
    rows, columns = (sorted(rng.choice(range(-90, 90, 10), m, False).tolist()) for m in (3, 2))
    table = TABLE.set_axis([f"X_{i}_{j}" for i in rows for j in columns] + ["y"], axis=1)
    data = load(
        csv(table.assign(id=IDS).sample(frac=1, axis=1, random_state=seed), sep=";,\t"[seed % 3])
    )
    assert_clean(data, "'id'")
    assert data.labels == (rows, columns)


def test_an_absent_row_does_not_renumber_the_others(load):
    data = load(TABLE.drop(columns=["X_2_1", "X_2_2"]).assign(X_4_1=Y, X_4_2=Y))
    assert data.labels == ([1, 3, 4], [1, 2]) and "no row 2" in data.notes[0]


FAULTS = {
    "starts with numbers": csv(header=False),
    "line 6: column 'y', data row 5, is empty": csv(TABLE.assign(y=TABLE.y.mask(TABLE.index == 4))),
    "line 4: .* holds 'NA'": "".join([*LINES[:3], "NA," * 6 + "NA\n", *LINES[3:]]),
    "line 2: .* holds 'NA'": "".join([LINES[0], "NA," * 6 + "NA\n", *LINES[1:]]),
    "line 32: .* holds 'NaN'": CSV + "NaN," * 6 + "NaN\n",
    "line 32: .* is empty": CSV + "0.25,1",
    "holds '#DIV/0!'": CSV + "1,2,3,4,5,6,#DIV/0!\n",
    "line 32 .* is labelled 'Total'": with_row(TABLE, "Total", TABLE.sum()),
    "line 32 .* is labelled 'Mean'": with_row(TABLE, "Mean", TABLE.mean()),
    "line 32 .* holds the totals": with_row(TABLE, "Summe", TABLE.sum().round(2)),
    "unequal length: line 32": CSV + "1,2,3,4,5,6,7,8\n",
    "line 5 has a quotation mark": csv(TABLE.assign(id=IDS)).replace("S 3\n", '"S 3\n'),
    "line 32 has a quotation mark": csv(quoting=1) + '"1.5","',
    "two columns are named": CSV.replace("X_1_2", "X_1_1"),
    "column 7 holds values, but has no name": CSV.replace("X_3_2,", ""),
    "'age' is neither.*covariates.*groups": csv(TABLE.assign(age=1)),
    "'X_2_1', data row 1, is empty": csv(TABLE.assign(X_2_1=None)),
    "row 2, column 1 is named 0 times": csv(TABLE.drop(columns="X_2_1")),
    "thousands": "y;X_1_1\n1.234;5.678\n",
    "UTF-16": CSV.encode("utf-16"),
    "no rows": LINES[0],
    "needs a header": "",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_table_names_its_fault(load, message):
    with pytest.raises(ValueError, match=message):
        load(FAULTS[message])


def test_centred_columns_and_a_group_called_total_are_not_totals(load):
    assert len(load(TABLE - TABLE.mean()).y) == 30
    assert_clean(load(TABLE.assign(kind=["partial", "total"] * 15)), "'kind'")


def test_other_columns_are_covariates_groups_and_weights(load):
    table = TABLE.assign(age=2 * Y, sex=["F", "M"] * 15, ill=Y > 0, site=["01", "1", "b"] * 10)
    options = {"covariates": ["age", "ill", "sex"], "groups": "site", "weights": "w"}
    data = load(table.assign(w=Y**2, pc1=1, pc2=2), ignore="pc*", **options)
    assert_clean(data)
    assert list(data.covariates) == ["age", "ill", "sex=M"] and list(data.groups) == list(
        table.site
    )
    np.testing.assert_array_equal(data.covariates, np.c_[2 * Y, Y > 0, [0, 1] * 15])
    np.testing.assert_array_equal(data.weights, Y**2)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CSV, {"groups": "site"}, "groups names 'site', but the table has the columns 'X_1_1'"),
        (CSV, {"covariates": "y"}, "already has a meaning"),
        (csv(TABLE.assign(g=IDS[:-1] + [""])), {"groups": "g"}, "data row 30, is missing"),
        (csv(TABLE.assign(g="Köln")).encode("cp1252"), {"groups": "g"}, "not UTF-8"),
        (csv(TABLE.assign(a=[*Y[1:], "?"])), {"covariates": "a"}, r"holds '\?'"),
        (csv(TABLE.assign(w1=1, w2=2)), {"weights": "w*"}, "weights needs one column.*'w1', 'w2'"),
        (csv(TABLE.assign(g1=1, g2=2)), {"groups": "g*"}, "groups needs one column.*'g1', 'g2'"),
        ("i,j,y\n1,1,0.5", {"entries": ("i", "k", "y")}, "entries names 'k', but the table has"),
    ],
    ids=range(8),
)
def test_a_faulty_column_for_an_option_is_named(load, content, options, message):
    with pytest.raises(ValueError, match=message):
        load(content, **options)


def test_labels_that_nearly_agree_are_pointed_out(load):
    data = load(TABLE.assign(site=["Ko\u0308ln", "K\xf6ln", "k\xf6ln"] * 10), groups="site")
    assert len(set(data.groups)) == 2 and "labels 'Köln', 'köln'" in data.notes[0]


def test_a_table_of_entries(load):
    text = "Row,Column,Value\nbob,10,0.5\nann,9,1.5\nbob,9,2.5\n"
    renamed = text.replace("Row,Column,Value", "user,item,stars")
    for data in (load(text), load(renamed, entries=("user", "item", "stars"), groups="user")):
        assert data.layout == "entries" and data.labels == (["ann", "bob"], [9, 10])
        assert data.X.tolist() == [[1, 1], [0, 0], [1, 0]] and data.y.tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    ("responses", "options"),
    [(["Y1", "Y2"], {}), (["a", "b"], {"y_name": ["a", "b"]}), (["g1", "g2"], {"y_name": "g*"})],
)
def test_a_table_of_several_responses(load, responses, options):
    data = load(pd.DataFrame(X[:, :2].reshape(30, 4), columns=["p", "q", *responses]), **options)
    assert data.layout == "responses" and data.labels == (["p", "q"], responses)
    np.testing.assert_array_equal(np.stack([data.X, data.y], axis=1), X[:, :2])
