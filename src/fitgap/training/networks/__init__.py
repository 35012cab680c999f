"""The built-in networks. The engine knows them only as `base.Network`."""
