"""Profiles as YAML to paste under `workloads:`, with what each figure rests on in comments."""

import json
import re
from collections.abc import Sequence

from fleetplan.files.traffic import Profile
from fleetplan.report.layout import paragraph
from fleetplan.schema.fields import fields_of, short_name

_INDENT = "    "


def workloads_yaml(profiles: Sequence[Profile]) -> str:
    return "\n\n".join("\n".join(_workload(profile)) for profile in profiles)


def _workload(profile: Profile) -> list[str]:
    workload = profile.workload
    basis = profile.basis
    lines = paragraph(basis["id"], "  # ")
    for warning in profile.warnings:
        lines += paragraph(warning, "  # Warning: ", "  #   ")
    lines.append(f"  - id: {_text(workload.id)}")
    shape = ", ".join(map(_number, workload.daily_shape))
    values = {
        "demand": _number(workload.demand[0]),
        "peak_demand": _number(workload.peak_demand[0]),
        "growth_per_year": _number(workload.growth_per_year) if workload.HasField("growth_per_year") else "",
        "daily_shape": f"[{shape}]" if shape else "",
    }
    for name, value in values.items():
        if value:
            lines += paragraph(basis[name], f"{_INDENT}# ") + paragraph(
                f"{name}: {value}", _INDENT, _INDENT + "  "
            )
        else:
            lines += paragraph(f"No {name}. {basis[name]}", f"{_INDENT}# ")
    return lines + _inference(profile)


def _inference(profile: Profile) -> list[str]:
    workload = profile.workload
    inner = _INDENT + "  "
    units = fields_of(workload)["demand_unit"].enum_type
    assert units
    unit = short_name(units, workload.demand_unit)
    if not workload.HasField("inference"):
        return [
            f"{_INDENT}# The file has no lengths. Give throughput_per_gpu, or fill in these two lines.",
            f"{_INDENT}# demand_unit: {unit}",
            f"{_INDENT}# inference: {{model: NAME, input_tokens: N, output_tokens: N}}",
        ]
    lines = [f"{_INDENT}demand_unit: {unit}", f"{_INDENT}inference:"]
    model = workload.inference.model
    lines.append(
        f"{inner}model: {_text(model)}" if model else f"{inner}# model: NAME  (fill in, or give --model)"
    )
    for name in ("input_tokens", "output_tokens", "cached_prompt_fraction"):
        lines += paragraph(note, f"{inner}# ") if (note := profile.basis.get(f"inference.{name}")) else []
        if value := getattr(workload.inference, name):
            lines.append(f"{inner}{name}: {_number(value)}")
        elif name != "cached_prompt_fraction":
            lines.append(f"{inner}# {name}: N  (fill in: the file does not give it)")
    return lines


def _number(value: float) -> str:
    return f"{value:.15g}"


def _text(text: str) -> str:
    """Text as a YAML scalar. It is in quotes, unless every YAML reader would take it for text."""
    plain = re.fullmatch(r"(?!(null|true|false|yes|no|on|off)$)[a-z][\w.-]*", text, re.IGNORECASE | re.ASCII)
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
