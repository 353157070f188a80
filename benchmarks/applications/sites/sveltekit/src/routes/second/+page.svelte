<script>
  let { data } = $props();
</script>

{#await data.late then text}<p id="late">{text}</p>{/await}
