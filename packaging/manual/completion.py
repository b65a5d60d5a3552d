"""Writes a program's bash completion."""

from dataclasses import dataclass

SCRIPT = """\
# Bash completion for {program}, made from its --help.

{function}() {{
  local word=$2 previous=$3 command='' flags with_value with_path operands
  ((COMP_CWORD < 2)) || command=${{COMP_WORDS[1]}}
  case $command in
{cases}  esac
  if [[ " $with_path " == *" $previous "* ]]; then
    compopt -o default
  elif [[ " $with_value " == *" $previous "* ]]; then
    return
  elif [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
  elif [[ $command == run ]]; then
    compopt -o default
    [[ $previous != run && $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
  else
    mapfile -t COMPREPLY < <(compgen -W "$operands" -- "$word")
  fi
}}

complete -F {function} {program}
"""


@dataclass
class Offer:
    """What may follow a program's name, or one of its commands."""
    flags: dict[str, str]
    operands: list[str]


def case(pattern: str, offer: Offer) -> str:
    lists = {"flags": list({"--help": "", **offer.flags}),
             "with_value": [flag for flag, value in offer.flags.items() if value],
             "with_path": [flag for flag, value in offer.flags.items() if value in ("FILE", "PATH")],
             "operands": offer.operands}
    assignments = "".join(f"    {name}='{' '.join(words)}'\n" for name, words in lists.items())
    return f"  {pattern})\n{assignments}    ;;\n"


def script(program: str, own: Offer, commands: dict[str, Offer]) -> str:
    cases = "".join(case(*each) for each in [*commands.items(), ("*", own)])
    return SCRIPT.format(program=program, function="_" + program.replace("-", "_"), cases=cases)
