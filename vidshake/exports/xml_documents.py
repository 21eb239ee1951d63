"""Builds XML as a tree, so that no name or label can become markup."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element


def element(tag: str, /, *children: Element, **attributes: object) -> Element:
    made = Element(tag, {name: str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def leaf(tag: str, text: object, /, **attributes: object) -> Element:
    made = element(tag, **attributes)
    made.text = str(text)
    return made


def leaves(**text_by_tag: object) -> list[Element]:
    return [leaf(tag, text) for tag, text in text_by_tag.items()]


def document(root: Element, *, has_doctype: bool) -> str:
    ElementTree.indent(root, " ")
    doctype = f"<!DOCTYPE {root.tag}>\n" if has_doctype else ""
    # A parser would read a bare carriage return as a line feed.
    body = ElementTree.tostring(root, "unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{doctype}{body}\n'
