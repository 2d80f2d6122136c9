"""The HTTP face of a server: the explorer page, and every gRPC method as JSON."""
