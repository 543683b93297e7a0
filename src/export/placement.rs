//! Placements of experts, as serving engines load them.
