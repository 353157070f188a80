"use server";

export async function greet(name) {
  return `Grüße, ${name}. You’re in.`;
}
