"""A sheet of a workbook as tab-separated text, with a line for each row."""

import csv
from io import BytesIO, StringIO

from recarena.errors import InputError, unknown
from recarena.reading.files import Content
from recarena.reading.tables import IsHeader

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOP_ROWS = 30


def sheet_text(content: Content, name: str, is_header: IsHeader) -> str:
    sheets = _sheets(content.data)
    if content.sheet and content.sheet not in sheets:
        raise InputError(unknown("sheet", content.sheet, sheets))
    options = [content.sheet] if content.sheet else [title for title in sheets if sheets[title]]
    if len(options) > 1:
        with_header = [title for title in options if any(map(is_header, sheets[title][:_TOP_ROWS]))]
        options = with_header or options
    if len(options) > 1:
        raise InputError(f"the sheets {options} could each be meant; choose: `{name}#{options[0]}`")
    text = StringIO()
    rows = sheets[options[0]] if options else []
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _sheets(data: bytes) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        for title in book.sheet_names:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            sheets[title] = [[_cell_text(cell) for cell in row] for row in rows]
    except CalamineError as error:
        raise InputError(f"it is not a workbook: {error}") from None
    return sheets


def _cell_text(cell: object) -> str:
    """A workbook holds every number as a float, ids too."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).splitlines())
