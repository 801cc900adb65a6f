"""The numbers behind the report's pictures. The templates in report/ turn them into SVG."""
