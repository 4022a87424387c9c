import typer

from surefoot.cli.dic import calibration, campaigns, pairs, results, speckles, tracking, volumes

app = typer.Typer(help="Digital image correlation.", no_args_is_help=True, rich_markup_mode=None)
app.command()(pairs.pair)
app.command()(speckles.suggest)
app.command()(tracking.track)
app.command()(campaigns.campaign)
app.command()(results.report)
app.command()(results.export)
app.command()(calibration.calibrate)
app.command()(tracking.stereo)
app.command()(volumes.volume)
