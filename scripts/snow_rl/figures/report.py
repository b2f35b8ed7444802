"""One HTML file that holds everything it shows."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

import jinja2
import pandas as pd
import yaml

from snow_rl.figures import style

# Here rather than in a file of its own, so that an edit changes the cache's digest.
TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>snow-rl report</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
  figure { margin: 2.5rem 0 } img { max-width: 100% } figcaption { font-size: 0.9rem }
  table { border-collapse: collapse; white-space: nowrap }
  th, td { padding: 0.2rem 0.6rem; border-bottom: 1px solid #ccc; text-align: left }
  pre, .wide { overflow-x: auto } summary { cursor: pointer } .smoke { color: #b00 }
</style>
<h1>The Unitree G1 on snow</h1>
{% if smoke %}<h2 class="smoke">{{ smoke }}</h2>{% endif %}
<p>Simulation only: the snow is checked against published laws, not against a robot.</p>
{% if table is not none %}
<h2>Scores</h2>
<div class="wide"><table>
  <tr>{% for name in table.columns %}<th>{{ name }}</th>{% endfor %}</tr>
  {% for row in table.values %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>{% endfor %}
</table></div>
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


def write(output: Path, captions: Mapping[str, str], table: pd.DataFrame | None, provenance: Path, smoke: bool) -> None:
    images = {name: base64.b64encode((output / f"{name}.png").read_bytes()).decode() for name in captions}
    records = json.loads(provenance.read_bytes()) if provenance.is_file() else {}
    jobs = {name: yaml.safe_dump(record, default_flow_style=None, width=100) for name, record in records.items()}
    page = jinja2.Template(TEMPLATE, autoescape=True).render(
        smoke=smoke and style.SMOKE, table=table, captions=captions, images=images, jobs=jobs
    )
    (output / "report.html").write_text(page, encoding="utf-8")
