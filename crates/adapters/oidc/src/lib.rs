//! Signs a person in with an OpenID Connect provider.
