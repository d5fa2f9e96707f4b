"use strict";
// The report is whole without this script. The user's text enters the page only as text nodes.
document.documentElement.classList.add("scripted");

const one = selector => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const thousands = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(child => child || child === 0));
  return element;
}

const isolated = text => make("bdi", {}, text);

// Adds a page of items now, and returns a button that adds the next.
function paged(holder, items, render, pageSize) {
  const more = make("button");
  const add = () => {
    const start = holder.children.length;
    holder.append(...items.slice(start, start + pageSize).map(render));
    const left = items.length - holder.children.length;
    more.hidden = !left;
    more.textContent = `Show more (${thousands(left)} left)`;
    return holder.children[start];
  };
  more.onclick = () => add().querySelector("button").focus();
  holder.replaceChildren();
  add();
  return more;
}

// Case, accents, curly apostrophes and the vowel marks of Arabic and Hebrew make no difference to a search.
const folded = text => String(text).normalize("NFKD").replace(/[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/g, "")
  .replace(/[‘’]/g, "'").normalize().toLowerCase();

// Returns a test of whether folded text has every word of the query. A number must match whole. A word must start
// a word, except in scripts that join their words or put prefixes on them.
function matcherOf(query) {
  const letter = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]`;
  const tests = folded(query).split(/\s+/).map(word => word.replace(/^["“„]+|["”“,;]+$/g, "")).filter(Boolean).map(word => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const start = new RegExp(`^${letter}`, "u").test(word) ? `(?<!${letter})` : "";
    const pattern = new RegExp(/^\d+$/.test(word) ? `(?<!\\d[.,]?)${word}(?![.,]?\\d)` : start + literal, "u");
    return text => text.includes(word) && pattern.test(text);
  });
  return tests.length ? text => tests.every(test => test(text)) : null;
}
