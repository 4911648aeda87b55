"""A Looker project as it is: its files, which of them are lookgen's, and what people's own say."""
