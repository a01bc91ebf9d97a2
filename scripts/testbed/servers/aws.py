"""The AWS emulator, moto."""

import argparse
import os

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, MotoRequestHandler, create_backend_app
from werkzeug.serving import make_server

from testbed.serving import HOST, parse_server_arguments, run_server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extended", action="store_true", help="add the services of testbed.aws_extensions")
    options = parse_server_arguments(parser)
    application = DomainDispatcherApplication(create_backend_app)
    server = make_server(HOST, options.port, application, threaded=True, request_handler=MotoRequestHandler)
    if options.extended:
        # This import loads moto's EC2 backend, which takes seconds.
        from testbed.aws_extensions.application import ExtendedAws

        server.app = ExtendedAws(application)
    # moto puts this port into the URLs that it returns.
    os.environ["MOTO_PORT"] = str(server.server_port)
    run_server(server)


if __name__ == "__main__":
    main()
