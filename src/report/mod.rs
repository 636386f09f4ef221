//! Tables, plots and sheets.
