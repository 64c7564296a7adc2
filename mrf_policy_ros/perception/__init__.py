"""From clouds and images to objects, surfaces and features. It knows no hand."""
