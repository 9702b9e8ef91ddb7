//! Files, folders, archives and tables as a stream of text.
