import typer

from surefoot.cli.voxels import grids, pictures, solids

app = typer.Typer(help="Sparse voxel grids.", no_args_is_help=True, rich_markup_mode=None)
app.command()(grids.info)
app.command()(grids.convert)
app.command()(pictures.render)
app.command()(solids.mesh)
app.command("slice")(solids.slice_up)
