"""Colours. Drawing names only the terminal's eight, and each theme says what they look like."""

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

GOOD, BAD, WARN, KEY, QUIET = "green", "red", "yellow", "bold blue", "dim"
MARKS = {"first": "bold cyan", "then": "bold magenta", "until": "bold yellow", "": ""}
SELECTED, RULED = "on black", "white"


def _theme(name: str, page: str, ink: str, eight: str) -> tuple[Theme, TerminalTheme]:
    black, _, _, _, blue, _, _, white = colours = eight.split()
    theme = Theme(
        name,
        primary=blue,
        foreground=ink,
        background=page,
        surface=black,
        dark=name == "dark",
        variables={"scrollbar": white, "scrollbar-background": page},
    )
    rgb = [Color.parse(colour).rgb for colour in (page, ink, *colours)]
    return theme, TerminalTheme(rgb[0], rgb[1], rgb[2:])


# Black is the selected row and white a ruled line, so in the light theme both are pale.
DARK, DARK_COLOURS = _theme(
    "dark", "#181a1f", "#dfe2e8", "#2c313b #f4807f #8fd18a #e8c36e #7fb0f7 #d7a1f5 #68d0dd #4b5160"
)
LIGHT, LIGHT_COLOURS = _theme(
    "light", "#fcfcfa", "#14161a", "#e6e9ef #bd2430 #17722f #8a5a00 #1858c2 #8b2fb8 #056b7d #b9bec9"
)
