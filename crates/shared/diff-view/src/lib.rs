//! Shows a patch for review.
