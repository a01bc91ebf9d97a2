"""The services and EC2 behaviour that the incident replays need and moto lacks."""
