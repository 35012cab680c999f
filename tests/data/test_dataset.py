from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitgap import InputError
from fitgap.data.dataset import Request, prepare
from fitgap.sheets.files import read_table
from samples import SHARED, customers, numbers


def prepared(frame, test=None, seed=0, **request):
    return prepare(frame, test, Request(**request), seed)


def traced(frame):
    """With `y` set to the row's position, the labels show where each row went."""
    return frame.assign(y=np.arange(len(frame)) + 0.5)


def sides(data, frame, column):
    """For every fold, `column` on its training, validation and test rows."""
    train, test = (
        frame[column].to_numpy()[part.labels.astype(int)] for part in (data.train, data.test)
    )
    return [(train[f.train], train[f.val], test) for f in (*data.folds.search, *data.folds.final)]


def assert_apart(data, frame, column):
    for parts in sides(data, frame, column):
        assert all(len(part) for part in parts)
        assert not any(set(one) & set(other) for one, other in combinations(parts, 2))


def found(data, code):
    return [finding for finding in data.findings if finding.code == code]


def features(data):
    return {feature.column.name: feature.column for feature in data.encoder.features}


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "Patient No", "subject"])
@pytest.mark.parametrize("stated", [False, True])
def test_no_patient_is_on_two_sides(name, stated):
    frame = traced(numbers().assign(**{name: np.repeat(np.arange(20), 10)}))
    data = prepared(frame, target="y", group=name if stated else None)
    assert_apart(data, frame, name)
    assert name not in features(data)
    assert len(found(data, "group_column")) == (not stated)
    assert len(set(data.test_units)) == 5


def test_group_none_makes_the_id_a_category():
    frame = numbers().assign(patient_id=np.repeat(np.arange(20), 10))
    assert features(prepared(frame, target="y", group="none"))["patient_id"].kind == "category"


def test_a_postcode_stays_a_feature_with_advice():
    data = prepared(numbers().assign(postcode=[f"N{i % 25}" for i in range(200)]), target="y")
    assert "postcode" in features(data)
    assert len(found(data, "possible_group")) == 1


@given(st.integers(0, 1000), st.integers(2, 4))
def test_copies_stay_together(seed, copies):
    frame = traced(pd.concat([numbers(30, seed)] * copies, ignore_index=True))
    assert_apart(prepared(frame.assign(id=range(len(frame))), seed=seed, target="y"), frame, "a")


def test_rows_alike_by_chance_are_still_split_evenly():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(400, 3)), columns=["a", "b", "y"])
    assert len(prepared(frame).test.labels) == 100


@given(st.integers(0, 1000))
def test_splits_are_stratified(seed):
    data = prepared(numbers().assign(y=["rare"] * 20 + ["usual"] * 180), seed=seed)
    assert (data.test.labels == 0).sum() == 5
    assert [(data.train.labels[fold.val] == 0).sum() for fold in data.folds.final] == [3] * 5


@given(st.integers(0, 1000))
def test_a_lone_class_always_trains_and_is_named(seed):
    data = prepared(numbers(101).assign(y=["a"] * 50 + ["b"] * 50 + ["lone"]), seed=seed)
    assert all(2 in data.train.labels[fold.train] for fold in data.folds.final)
    assert "'lone' (1 row)" in found(data, "rare_class")[0].message


def test_time_orders_every_split_and_no_time_is_on_two_sides():
    frame = traced(numbers().assign(day=np.random.default_rng(0).integers(30, size=200)))
    data = prepared(frame, target="y", time="day")
    for train, val, test in sides(data, frame, "day"):
        assert train.max() < val.min() <= val.max() < test.min()
    assert len({len(fold.train) for fold in data.folds.search}) == 3
    assert len({fold.number for fold in data.folds.final}) == 5


def test_time_and_group_hold_together_or_are_refused():
    frame = traced(numbers().assign(day=np.arange(200), ward=np.arange(200) // 10))
    assert_apart(prepared(frame, target="y", time="day", group="ward"), frame, "ward")
    with pytest.raises(InputError, match="cannot both hold"):
        prepared(frame.assign(ward=np.arange(200) % 20), target="y", time="day", group="ward")


def test_copied_test_rows_are_counted_and_placed():
    train = customers()
    test = pd.concat([customers(10, seed=1), train[:5]], ignore_index=True)
    (finding,) = found(prepared(train, test), "train_test_overlap")
    assert "5 test rows" in finding.message
    assert finding.where.endswith("rows 11, 12, 13, 14, 15")
    assert not prepared(train, test[:10]).findings


def test_a_class_only_in_the_test_table_joins_no_class_list():
    test = customers(20, seed=1)
    test.loc[3, "churn"] = "maybe"
    data = prepared(customers(), test)
    assert data.target.classes == ("no", "yes")
    assert len(data.test.labels) == 19
    assert "'maybe'" in found(data, "unseen_class")[0].message


@pytest.mark.parametrize("name", ["id", "Unnamed: 0", "n"])
def test_a_running_id_is_left_out_and_a_distinct_float_stays(name):
    frame = customers().sort_values("churn")
    data = prepared(frame.assign(**{name: range(240)}), target="churn")
    assert name not in features(data)
    assert "income" in features(data)
    assert [finding.code for finding in data.findings] == ["id_column"]


def test_columns_that_give_the_target_away():
    frame = customers()
    leaky = frame.assign(left=np.where(frame.churn == "yes", frame.rate, np.nan), copy=frame.churn)
    leaks = found(prepared(leaky, target="churn"), "target_leak")
    assert [finding.where for finding in leaks] == ["column 'copy'", "column 'left'"]
    frame = numbers()
    assert len(found(prepared(frame.assign(log=np.log(frame.y)), target="y"), "target_leak")) == 1


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.random.default_rng(0).integers(50, 900, 400) * 1000, "regression"),
        (np.arange(400) % 10, "classification"),
        (np.arange(400) % 26, "classification"),
        (np.arange(400) % 7 + 3, "regression"),
        (np.random.default_rng(0).poisson(6, 400), "regression"),
        (np.random.default_rng(0).poisson(2, 400), "regression"),
        (np.arange(400) % 2 * 2.5, "classification"),
        (np.arange(400) % 2 == 0, "classification"),
    ],
)
def test_the_task_is_inferred(values, task):
    assert prepared(numbers(400).assign(y=values)).target.task == task


def test_none_and_na_are_levels_in_text_and_missing_among_numbers(tmp_path):
    frame = numbers().assign(finish=["None", "NA", "Brick", ""] * 50).astype({"a": str})
    frame.loc[:19, "a"] = ["NA", "?"] * 10
    frame.to_csv(tmp_path / "t.csv", index=False)
    columns = features(prepared(tmp_path / "t.csv", target="y"))
    assert set(columns["finish"].levels) == {"None", "NA", "Brick", ""}
    assert (columns["a"].kind, columns["a"].levels) == ("number", ())


def test_column_order_and_letter_case_change_nothing():
    frame = customers()
    other = frame.iloc[:, ::-1].rename(columns=str.upper)
    other.loc[:3, "CITY"] = other.CITY[:4].str.upper()
    one, two = (prepared(each, target="churn").train.inputs for each in (frame, other))
    for name, array in vars(one).items():
        np.testing.assert_array_equal(array, getattr(two, name))


def with_cell(frame, column, value):
    frame = frame.astype({column: object})
    frame.loc[7, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "asked", "message"),
    [
        (numbers(10), {}, "at least 20"),
        (numbers().assign(y=1), {}, "nothing to learn"),
        (numbers()[["y"]], {}, "no column to predict from"),
        (numbers(), {"drop": ("y",)}, "is the target"),
        (with_cell(numbers(), "a", "about 3"), {}, "row 8, column 'a': 'about 3' is not a number"),
        (with_cell(numbers(), "y", np.inf), {}, "not a number below"),
        (customers(), {"task": "regression"}, "not a number below"),
        (customers(), {"time": "city"}, "no date or number"),
        (customers(), {"time": "visits"}, "needs a time in every row"),
        (customers(), {"group": "city"}, "Too few separate groups"),
        (numbers(2000), {"task": "classification"}, "limit is 1,000"),
    ],
)
def test_bad_requests_name_their_cause(frame, asked, message):
    with pytest.raises(InputError, match=message):
        prepared(frame, **asked)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared tables")
def test_real_tables_get_their_task_and_no_false_fault():
    for name, facts in pd.read_json(SHARED / "tables" / "index.json").items():
        data = prepared(SHARED / "tables" / f"{name}.csv", target=facts["target"])
        assert data.target.task == facts["task"], name
        assert not [finding for finding in data.findings if finding.severity == "fault"], name
        assert len(found(data, "id_column")) == 2 * (name == "titanic"), name


@pytest.mark.parametrize("other", ["session", "session_id", "device_id", "user_id"])
@pytest.mark.parametrize("drop", [(), ("subject_id",)])
def test_the_person_is_the_group_among_other_ids_and_when_dropped(other, drop):
    frame = traced(
        numbers(800).assign(subject_id=np.arange(800) // 20, **{other: np.arange(800) % 20})
    )
    assert_apart(prepared(frame, target="y", drop=drop), frame, "subject_id")


@pytest.mark.parametrize("name", ["patient id (anon)", "PTID", "USUBJID"])
def test_long_ids_under_other_names_are_groups(name):
    frame = traced(numbers().assign(**{name: 10**18 + np.arange(200) // 10}))
    assert_apart(prepared(frame, target="y"), frame, name)


@pytest.mark.parametrize("name", ["X3Ssn.Porch", "3SsnPorch", "pid overshoot"])
def test_an_amount_that_is_mostly_zero_is_no_id_whatever_its_name_contains(name):
    frame = numbers(400).assign(**{name: np.where(np.arange(400) % 10, 0, np.arange(400))})
    data = prepared(frame, target="y")
    assert (features(data)[name].kind, len(data.test.labels), data.findings) == ("number", 100, ())


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("Household", lambda rng: 1 + rng.poisson(3, 2000)),
        ("PT", lambda rng: rng.normal(17, 3, 2000).round()),
        ("id_01", lambda rng: -5 * rng.geometric(0.15, 2000)),
        ("Pipe_ID_mm", lambda rng: rng.integers(20, 80, 2000)),
        ("sales_to_date", lambda rng: rng.uniform(20_000, 70_000, 2000).round(2)),
        ("YearToDate", lambda rng: rng.integers(20_000, 70_000, 2000)),
    ],
)
def test_an_amount_stays_one_under_a_name_that_hints_at_more(name, draw):
    data = prepared(numbers(2000).assign(**{name: draw(np.random.default_rng(0))}), target="y")
    assert features(data)[name].kind == "number"


@pytest.mark.parametrize("name", ["subject", "Household", "id_1", "MRN (anon)", "id_hospital"])
@pytest.mark.parametrize("seed", range(4))
def test_an_id_of_uneven_groups_is_one_under_a_vague_name(name, seed):
    sizes = np.random.default_rng(seed).geometric(0.1, 60)
    frame = numbers(sizes.sum()).assign(**{name: np.arange(60).repeat(sizes)})
    assert found(prepared(frame, target="y"), "group_column")


def test_rows_alike_by_chance_do_not_chain_the_groups_into_one():
    rng = np.random.default_rng(0)
    highest = {"customer_id": 500, "age": 60, "plan": 4, "visits": 10, "y": 2}
    frame = pd.DataFrame({name: rng.integers(most, size=3000) for name, most in highest.items()})
    data = prepared(frame)
    test, train = (set(frame.customer_id[part.places - 1]) for part in (data.test, data.train))
    assert (len(test) > 100, test & train, found(data, "dominant_group")) == (True, set(), [])


def test_an_id_that_most_rows_share_is_a_fault():
    frame = numbers(400).assign(customer_id=np.maximum(np.arange(400) // 2 - 150, 0))
    assert "'customer_id' holds" in found(prepared(frame, target="y"), "dominant_group")[0].message
    assert not found(
        prepared(frame.replace({"customer_id": {0: None}}), target="y"), "dominant_group"
    )


def test_a_group_with_most_of_the_rows_always_trains():
    frame = traced(numbers(400).assign(ward=np.maximum(np.arange(400) // 10, 29)))
    for seed in range(4):
        data = prepared(frame, seed=seed, target="y", group="ward")
        assert all(29 in train for train, _, _ in sides(data, frame, "ward"))


def test_rows_repeated_many_times_stay_together():
    frame = traced(pd.concat([numbers(15)] * 14, ignore_index=True))
    assert_apart(prepared(frame, target="y"), frame, "a")


def test_a_single_test_time_or_group_is_handled():
    frame = numbers().assign(year=np.arange(200) // 50)
    assert len(set(prepared(frame, target="y", time="year").test_units)) == 7
    assert (
        "1 group" in found(prepared(frame, target="y", group="year"), "few_test_groups")[0].message
    )


def test_among_coarse_rows_only_real_copies_overlap():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(600, 6)), columns=list("abcdey")).assign(
        id=range(600)
    )
    for table in (frame, frame.drop(columns="id")):
        assert not found(prepared(table[:400], table[400:], target="y"), "train_test_overlap")
        assert found(prepared(table[:400], table[:400], target="y"), "train_test_overlap")
    (finding,) = found(prepared(frame[:400], frame[395:], target="y"), "train_test_overlap")
    assert finding.where.endswith("rows 1, 2, 3, 4, 5")


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        ([f"{70.5 + i} kg" for i in range(200)], "number", 70.5),
        ([f"USD {12.5 + i}" for i in range(200)], "number", 12.5),
        (pd.to_timedelta(np.arange(200) + 1.5, "s"), "number", 1.5),
        ([f"{1 + i % 23}:{(30 + i) % 60:02}" for i in range(200)], "number", 1.5),
        ([f"{1 + (1 + i) % 12:02}.{1970 + i // 12}" for i in range(200)], "date", 31),
        ([f"{2 + i % 20:02}JAN{1970 + i // 20}" for i in range(200)], "date", 1),
        (["<10" if i % 11 == 1 else str(10.5 + i) for i in range(200)], "number", 10.5),
    ],
)
def test_measurements_are_not_taken_for_ids(cells, kind, first):
    frame = numbers().assign(x=cells)
    column = features(prepared(frame, target="y"))["x"]
    assert (column.kind, column.values(read_table(frame))[0]) == (kind, first)


def test_a_stray_beside_a_repeated_word_is_refused_whatever_the_seed():
    frame = with_cell(
        numbers().assign(a=lambda rows: rows.a.astype(str).mask(rows.a < -1, "<-1")), "a", ">9"
    )
    for seed in range(4):
        with pytest.raises(InputError, match="'>9' is not a number"):
            prepared(frame, seed=seed)


def test_class_lists():
    def classes(*labels, **asked):
        return prepared(numbers(120).assign(y=labels * 40), **asked).target.classes

    assert classes("yes", "no", "NA") == ("no", "yes")
    assert classes("mild", "severe", "None") == ("mild", "None", "severe")
    assert classes("1.1", "1.10", "2", task="classification") == ("1.1", "1.10", "2")
    assert classes("high", "high.", "Low") == ("high", "Low")
