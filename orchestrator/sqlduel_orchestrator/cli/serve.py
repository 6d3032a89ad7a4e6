"""`sqlduel serve`."""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(host: str, port: int) -> None:
    """Serve the queue over HTTP, with a list of jobs for browsers.

    Needs SQLDUEL_API_TOKEN and SQLDUEL_STORE.
    """
    import uvicorn

    from sqlduel_orchestrator.api.app import create_app
    from sqlduel_orchestrator.api.settings import ApiSettings

    uvicorn.run(
        create_app(ApiSettings.load()),
        host=host,
        port=port,
        ws="none",
        access_log=False,  # it would record a token that a caller put in a URL by mistake
        timeout_graceful_shutdown=3,  # or a waiting request would hold up a restart for a minute
    )


COMMANDS: list[click.Command] = [serve]
