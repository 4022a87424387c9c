import typer

from surefoot.cli.dic import pairs, results, speckles, tracking

app = typer.Typer(help="Digital image correlation.", no_args_is_help=True, rich_markup_mode=None)
app.command()(pairs.pair)
app.command()(speckles.suggest)
app.command()(tracking.track)
app.command()(results.report)
app.command()(results.export)
