"""A script that runs Prefect's server on an inherited socket until its standard input closes."""

import asyncio
import gc
import os
import socket
import sys
import threading
from pathlib import Path


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)  # SQLite has nothing left to write, and an orderly shutdown takes seconds.


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # Nothing that is imported is garbage, and looking for some takes a third of the time.
    os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    with FileLock(Path(os.environ["PREFECT_HOME"], "migration.lock")):  # Two commands may start at once.
        asyncio.run(provide_database_interface().create_db())
    app = create_app(ephemeral=os.environ["PREFECT_SERVER_UI_ENABLED"] != "True", final=True)
    gc.freeze()
    gc.enable()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
