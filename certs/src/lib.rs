//! Issues, rotates and hot-reloads the webhook's certificate.
