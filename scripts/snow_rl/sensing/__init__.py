"""From noisy measurements to the 53 snow inputs. Only sensing.crampon touches the truth."""
