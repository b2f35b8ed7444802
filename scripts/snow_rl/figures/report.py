"""One HTML file that holds everything it shows."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from snow_rl.evaluation.statistics import NO_INTERVAL, SCORES, compare
from snow_rl.figures import courses, definitions, style
from snow_rl.figures.experiment import G1, Experiment
from snow_rl.figures.findings import findings

NAME = "report.html"
# Here rather than in a file of its own, so that an edit changes the cache's digest.
TEMPLATE = """<!doctype html>
{% macro grid(table) %}<div class="wide"><table>
  <tr>{% for name in table.columns %}<th>{{ name }}</th>{% endfor %}</tr>
  {% for row in table.values %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
  {% endfor %}
</table></div>{% endmacro -%}
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}: snow-rl report</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
  body { overflow-wrap: break-word } dt { font-weight: bold }
  figure { margin: 2.5rem 0 } img { max-width: 100% } figcaption { font-size: 0.9rem }
  table { border-collapse: collapse; white-space: nowrap }
  th, td { padding: 0.2rem 0.6rem; border-bottom: 1px solid #ccc; text-align: left }
  pre, .wide { overflow-x: auto; margin: 1rem 0 } summary { cursor: pointer } .smoke { color: #b00 }
</style>
<h1>{{ title }}</h1>
{% if smoke %}<h2 class="smoke">{{ smoke }}</h2>{% endif %}
{% if findings %}
<h2>Findings</h2>
<ul id="findings">
{% for finding in findings %}  <li>{{ finding }}</li>
{% endfor %}</ul>
{% endif %}
{% if on_snow %}<p>Simulation only: the snow is checked against published laws, not against a robot.</p>{% endif %}
{% if cells %}
<h2>Scores</h2>
{% for table in cells %}{{ grid(table) }}
{% endfor %}
{% endif %}
{% if checks is not none %}
<h2>Before switching a robot on</h2>
<p>Over the episodes of the courses that have no fall.</p>
{{ grid(checks) }}
{% endif %}
{% for heading, meanings in glossary.items() %}
<h2>{{ heading }}</h2>
<dl>
{% for name, meaning in meanings.items() %}  <dt>{{ name }}</dt><dd>{{ meaning }}</dd>
{% endfor %}</dl>
{% endfor %}
{% if comparisons %}
<h2>Comparisons</h2>
<p>In percentage points, or m/s for speed, with 95% intervals that are not widened for their number.</p>
{% for name, table in comparisons.items() %}<details><summary>{{ name }}</summary>{{ grid(table) }}</details>
{% endfor %}
{% endif %}
<h2>Figures</h2>
{% for name, caption in captions.items() %}
<figure id="{{ name }}">
  <img alt="{{ name }}" src="data:image/png;base64,{{ images[name] }}">
  <figcaption><b>Figure {{ loop.index }}, {{ name }}.</b> {{ caption }}</figcaption>
</figure>
{% endfor %}
{% if jobs %}
<h2>Configuration and provenance</h2>
<p>Each job opens to its settings, its inputs, the digest of its code, its libraries and its hardware.</p>
{% for name, record in jobs.items() %}<details><summary>{{ name }}</summary><pre>{{ record }}</pre></details>
{% endfor %}
{% endif %}
</html>
"""


def write(
    output: Path,
    experiment: Experiment,
    tables: Mapping[str, pd.DataFrame],
    cells: list[pd.DataFrame],
    captions: Mapping[str, str],
    jobs: Mapping[str, Any],
) -> None:
    """`cells` are the tables' of scores, and `output` already holds the figures that `captions` names."""
    glossary, comparisons = {}, {}
    if (episodes := tables.get("episodes")) is not None:
        glossary = {
            "Policies": definitions.policies(experiment, episodes),
            "Terrains": definitions.terrains(experiment, episodes),
        }
        if experiment.courses:
            glossary["Courses"] = definitions.courses(experiment)
        glossary["Terms"] = definitions.TERMS
        if experiment.first_arm:
            comparisons = _comparisons(episodes, experiment.first_arm)
    page = jinja2.Template(TEMPLATE, autoescape=True).render(
        title="The Unitree G1 on snow" if experiment.task == G1 else "HalfCheetah",
        on_snow=experiment.task == G1,
        smoke=style.SMOKE if experiment.smoke else None,
        findings=findings(experiment, tables),
        cells=cells,
        checks=courses.checks_table(tables["courses"]) if "courses" in tables else None,
        glossary=glossary,
        comparisons=comparisons,
        captions=captions,
        images={name: base64.b64encode((output / f"{name}.png").read_bytes()).decode() for name in captions},
        jobs={name: yaml.safe_dump(record, default_flow_style=None, width=100) for name, record in jobs.items()},
    )
    (output / NAME).write_text(page, encoding="utf-8")


def _comparisons(episodes: pd.DataFrame, reference: str) -> dict[str, pd.DataFrame]:
    """A table of text for each other policy, with a row a terrain."""
    tables = {}
    for policy, rows in compare(episodes, reference).groupby("minus", sort=False):
        texts = [_difference(row) for row in rows.itertuples()]
        table = rows.assign(text=texts).pivot(index="terrain", columns="score", values="text")
        tables[f"{reference} minus {policy}"] = table.loc[rows["terrain"].unique(), list(SCORES)].reset_index()
    return tables


def _difference(row: Any) -> str:
    values = row.difference, row.low, row.high
    mean, low, high = (f"{value:z.2f}" if row.score == "speed" else f"{100 * value:z.1f}" for value in values)
    if row.interval_over == NO_INTERVAL or pd.isna(row.low):
        return f"{mean} (no interval)"
    return f"{mean} ({low} to {high})"
