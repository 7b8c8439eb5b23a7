"""Derives each spot's shore normal and swell window from the coastline."""
