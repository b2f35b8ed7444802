"""The ground: what lies where, and how it pushes back."""
