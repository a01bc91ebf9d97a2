"""Server programs. Each takes its port as the last argument, and port 0 selects a free one."""
