import typer


def doctor() -> None:
    """List the devices, and run a test kernel on each."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from surefoot.doctor import examine

    findings = examine()
    table = Table("", *(finding.device.name for finding in findings), box=box.SIMPLE_HEAD)
    facts = [finding.facts() for finding in findings]
    for name in facts[0]:
        if any(cells := [each[name] for each in facts]):
            table.add_row(name, *cells)
    Console(markup=False).print(table)
    if len(findings) == 1:
        typer.echo("No NVIDIA GPU with a working driver was found, so everything runs on the CPU.")
    problems = [finding.problem for finding in findings if finding.problem]
    for problem in problems:
        typer.echo(problem)
    raise typer.Exit(1 if problems else 0)
