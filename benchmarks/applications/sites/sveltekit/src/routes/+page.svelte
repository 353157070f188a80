<script>
  import { onMount } from "svelte";
  import { enhance } from "$app/forms";

  let { form } = $props();
  onMount(() => { document.body.id = "ready"; });
</script>

<form method="POST" use:enhance><input name="name" /><button>Schön</button></form>
{#if form}<p id="answer">{form.answer}</p>{/if}
<a href="/second">Weiter</a>

<style>
  button::after { content: " →"; }
</style>
