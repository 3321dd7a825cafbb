import pandas as pd

from forehear.studies import panels, plot_means

TABLE = pd.DataFrame({"kind": list("aabb"), "bits": [4.0, 6.0, 2.0, 3.0]})


def test_labels_that_have_no_order_are_bars_in_the_order_named():
    _, (ax,) = panels()
    plot_means(ax, TABLE, x="kind", y="bits", names={"b": "Second", "a": "First"})
    assert not ax.lines
    assert [bar.get_height() for bar in ax.patches] == [2.5, 5]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["Second", "First"]


def test_ordered_categories_are_joined():
    _, (ax,) = panels()
    ordered = pd.Categorical(TABLE.kind, ["b", "a"], ordered=True)
    plot_means(ax, TABLE.assign(kind=ordered), x="kind", y="bits")
    assert ax.lines[0].get_ydata().tolist() == [2.5, 5]
