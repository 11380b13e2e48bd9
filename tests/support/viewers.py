"""Has LibreOffice recalculate a workbook."""

import io
import re
import subprocess
import zipfile

from tests.support.plans import opened


def recalculated(folder, contents):
    """The formulas go in with no values, so all that comes back was worked out by LibreOffice."""
    for name, content in contents.items():
        with (
            zipfile.ZipFile(io.BytesIO(content)) as old,
            zipfile.ZipFile(folder / f"{name}.xlsx", "w") as new,
        ):
            for part in old.namelist():
                data, blanked = re.subn(rb"</f><v( ?/>|>[^<]*</v>)", b"</f>", old.read(part))
                assert blanked == data.count(b"</f>") or "worksheets/" not in part
                new.writestr(part, data)
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", folder / "out", *folder.glob("*.xlsx")]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    return {name: opened((folder / "out" / f"{name}.xlsx").read_bytes()) for name in contents}


def filled(sheet):
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    return {
        (number, column): cell for number, row in rows for column, cell in enumerate(row) if cell is not None
    }
