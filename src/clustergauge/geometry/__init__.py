"""Spaces, distances, trees and neighbours."""
