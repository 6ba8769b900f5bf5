//! Sharing with OpenGL.
