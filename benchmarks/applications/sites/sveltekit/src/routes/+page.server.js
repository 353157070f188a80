export const actions = {
  default: async ({ request }) => ({ answer: `Grüße, ${(await request.formData()).get("name")}. You’re in.` }),
};
